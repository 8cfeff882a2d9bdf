#include <derail/laws/machines/internal/broker_shrinking.hpp>

#include <map>
#include <string>

namespace derail::laws::machines {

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

}  // namespace derail::laws::machines
