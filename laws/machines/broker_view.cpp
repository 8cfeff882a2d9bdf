#include <derail/laws/machines/internal/broker_view.hpp>

#include <algorithm>
#include <cstdlib>

namespace derail::laws::machines {
namespace {

std::uint64_t leading_number(const Json& text) {
  return std::strtoull(text.get_ref<const std::string&>().c_str(), nullptr, 10);
}

void observe_publish(BrokerView& view, const Json& request, const Json& reply) {
  ++view.publishes;
  const bool late = reply.value("err", "") == "JournalWriteTimeout";
  if (!late && !succeeded(reply)) return;
  const std::string id = request["id"];
  const bool repeat = std::ranges::find(view.ids, id) != view.ids.end();
  if (!repeat) view.ids.push_back(id);
  view.publish_times.push_back(view.now);
  std::uint64_t& highest = view.highest[request.value("type", default_event_type)];
  if (view.durable) {
    highest = view.journal_length + 1;
    if (!repeat) view.journal_length += late && !request.contains("revoke") ? 2 : 1;
  } else if (request.contains("cursor")) {
    highest = std::max(highest, leading_number(request["cursor"]));
  } else if (!repeat && highest != u64_max) {
    ++highest;
  }
  view.cursors.push_back(highest);
}

}  // namespace

void BrokerView::observe(const Json& request, const Json& reply) {
  const std::string& name = op_of(request);
  if (name == "publish") observe_publish(*this, request, reply);
  if (reply.contains("oldest")) cursors.push_back(leading_number(reply["oldest"]));
  if (!succeeded(reply)) return;
  if (name == "reset") {
    durable = request.value("durable", false);
    settings.clear();
  }
  if (name == "reset" || name == "restart") {
    settings.update(request);
    highest.clear();
    closed_subscriptions.insert(closed_subscriptions.end(), subscriptions.begin(),
                                subscriptions.end());
    subscriptions.clear();
  } else if (name == "advance") {
    now += request["ms"].get<std::int64_t>();
  } else if (name == "floor") {
    cursors.push_back(leading_number(request["cursor"]));
  } else if (name == "subscribe") {
    subscriptions.push_back(reply["ok"]["sub"]);
  } else if (name == "cancel") {
    closed_subscriptions.push_back(request["sub"]);
    std::erase(subscriptions, closed_subscriptions.back());
  }
}

void renumber_subscriptions(Case& original, std::vector<bool>& dropped) {
  std::map<std::string, int> issued;       // By prefix.
  std::map<std::string, std::string> ids;  // Empty for a subscription that is dropped.
  for (std::size_t i = 0; i < dropped.size(); ++i) {
    Json& request = original.requests[i];
    const std::string& name = op_of(request);
    if (name == "reset" || name == "restart") {
      if (dropped[i]) continue;
      issued.clear();
      ids.clear();
    } else if (name == "subscribe" && succeeded(original.replies[i])) {
      const std::string old = original.replies[i]["ok"]["sub"];
      const std::string prefix = old.substr(0, old.rfind('-') + 1);
      ids[old] = dropped[i] ? "" : prefix + std::to_string(++issued[prefix]);
    } else if (const auto id = ids.find(request.value("sub", "")); id != ids.end()) {
      if (id->second.empty()) {
        dropped[i] = i + 1 < dropped.size();
      } else {
        request["sub"] = id->second;
      }
    }
  }
}

std::vector<Requests> with_live_subscriptions(const Case& original) {
  constexpr std::string_view prefix = "durable-";
  Requests renamed = original.requests;
  for (Json& request : renamed) {
    const std::string id = request.value("sub", "");
    if (id.starts_with(prefix)) request["sub"] = id.substr(prefix.size());
  }
  std::vector<Requests> simpler;
  if (renamed == original.requests) return simpler;
  simpler.emplace_back(renamed)[0].erase("durable");
  for (std::size_t i = 1; i + 1 < renamed.size(); ++i) {
    const std::string& name = op_of(renamed[i]);
    if (name == "restart" || name == "advance") simpler.push_back(without(renamed, i));
  }
  return simpler;
}

std::vector<Requests> with_merged_advances(const Case& original) {
  const Requests& requests = original.requests;
  std::vector<Requests> simpler;
  std::size_t earlier = 0;
  for (std::size_t later = 1; later < requests.size(); ++later) {
    if (op_of(requests[later]) != "advance") continue;
    if (earlier != 0) {
      const std::int64_t sum =
          requests[earlier]["ms"].get<std::int64_t>() + requests[later]["ms"].get<std::int64_t>();
      simpler.emplace_back(without(requests, earlier))[later - 1]["ms"] = sum;
      simpler.emplace_back(without(requests, later))[earlier]["ms"] = sum;
    }
    earlier = later;
  }
  return simpler;
}

}  // namespace derail::laws::machines
