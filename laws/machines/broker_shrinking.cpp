#include <derail/laws/machines/internal/broker_shrinking.hpp>
#include <derail/laws/machines/internal/broker_texts.hpp>
#include <derail/model/broker/cursor.hpp>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <string>

namespace derail::laws::machines {
namespace {

// Returns `publish` with each of its flaws in turn made plainer.
Requests with_plainer_flaw(const Json& publish, const std::string& fresh_id) {
  Requests plainer;
  const auto moved = [&](std::string_view field, const Json& text) {
    const auto [first, second] = plainest_fields;
    Json& request = plainer.emplace_back(publish);
    request.erase(field);
    request.emplace("id", fresh_id);
    request[request.contains(first) ? second : first] = text;
  };
  for (const auto& fields : {required_texts, nullable_texts}) {
    for (const char* field : fields) {
      if (!publish.contains(field)) continue;
      moved(field, "");
      if (publish[field].is_string()) moved(field, publish[field]);
      plainer.emplace_back(publish)[field] = "";
    }
  }
  if (publish["id"] != fresh_id) {
    moved("id", publish["id"]);
    moved("id", "");
  }
  if (publish.contains("type")) moved("type", "");
  if (!publish.contains("version")) return plainer;
  moved("version", "");
  const std::string version = publish["version"];
  const std::size_t core_end = std::min(version.find_first_of("-+"), version.size());
  const std::size_t build = std::min(version.find('+'), version.size());
  plainer.emplace_back(publish)["version"] = version.substr(0, build);
  plainer.emplace_back(publish)["version"] = version.substr(0, core_end) + version.substr(build);
  return plainer;
}

}  // namespace

void renumber_subscriptions(Transcript& original, std::vector<bool>& dropped) {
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

std::vector<Requests> with_live_subscriptions(const Transcript& original) {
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

std::vector<Requests> with_merged_advances(const Transcript& original) {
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

std::vector<Requests> with_plainer_texts(const Transcript& original) {
  const Requests& requests = original.requests;
  std::vector<Requests> simpler;
  std::set<std::string> ids;
  // Each variant is a copy of the case, so these wait until it is short.
  constexpr std::size_t short_enough = 20;
  for (std::size_t i = 0; i < requests.size() && requests.size() <= short_enough; ++i) {
    const Json& request = requests[i];
    for (const char* place : {"cursor", "from"}) {
      if (!request.contains(place)) continue;
      const auto cursor = broker::parse_cursor(request[place].get<std::string>());
      simpler.emplace_back(requests)[i][place] = cursor ? to_string(*cursor) : "x";
    }
    if (op_of(request) != "publish") continue;
    const std::string id = request["id"];
    const bool is_plain = ids.insert(id).second && !id.empty() &&
                          std::ranges::all_of(id, [](unsigned char c) { return std::isalnum(c); });
    const std::string fresh_id = is_plain ? id : "n" + std::to_string(i);
    if (!is_plain) simpler.emplace_back(requests)[i]["id"] = fresh_id;
    for (Json& plainer : with_plainer_flaw(request, fresh_id)) {
      simpler.emplace_back(requests)[i] = std::move(plainer);
    }
  }
  return simpler;
}

}  // namespace derail::laws::machines
