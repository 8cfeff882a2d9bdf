#pragma once

#include <derail/laws/machines/internal/machine.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace derail::laws::machines {

inline constexpr const char* default_event_type = "a.created";

/// What a broker's requests and replies have shown, for aiming the next request.
struct BrokerView {
  void observe(const Json& request, const Json& reply);

  std::int64_t setting(const char* name, std::int64_t otherwise) const {
    return settings.value(name, otherwise);
  }

  bool durable = false;
  /// The `reset`, with the overrides of each `restart`.
  Json settings = Json::object();
  std::int64_t now = 0;
  std::uint64_t publishes = 0;
  /// At or a little above the highest cursor, since a duplicate looks like a new event.
  std::map<std::string, std::uint64_t> highest;
  std::uint64_t journal_length = 0;

  // Each list has the latest last.
  std::vector<std::uint64_t> cursors = {0};
  std::vector<std::int64_t> publish_times = {0};
  std::vector<std::string> ids;
  std::vector<std::string> subscriptions;
  std::vector<std::string> closed_subscriptions = {"sub-1"};
};

}  // namespace derail::laws::machines
