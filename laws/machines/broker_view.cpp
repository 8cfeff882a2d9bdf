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

}  // namespace derail::laws::machines
