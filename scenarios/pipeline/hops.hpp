#pragma once

#include <derail/scenarios/failover/deployment.hpp>
#include <derail/scenarios/pipeline/entry.hpp>
#include <derail/scenarios/pubsub/client_roles.hpp>
#include <derail/scenarios/pubsub/service.hpp>

#include <optional>

// What takes entries from a gateway's log, through the broker and the routers, to the warehouse.
namespace derail::scenarios::piping {

/// What the broker and the routers know an entry as.
inline constexpr const char* entry_type = "event.delivered";
inline constexpr router::TypeCode entry_code{0};

/// The event that stands for an entry in the broker.
broker::Event event_of(const Entry& entry);

/// What one life of a relay can reach. Each call blocks.
class RelayLinks {
 public:
  virtual ~RelayLinks() = default;

  /// Gives that entry of the gateway's log, or nothing if there is none yet or the read failed.
  [[nodiscard]] virtual std::optional<Entry> read(std::uint32_t index) = 0;
  /// Tries until the broker has accepted the entry.
  virtual void publish(const Entry& entry) = 0;
  /// The cursor is the index of the next entry to publish. Its store never lowers it.
  [[nodiscard]] virtual std::optional<std::uint32_t> load_cursor() = 0;
  [[nodiscard]] virtual bool save_cursor(std::uint32_t next) = 0;
};

/// Blocks until the gateway's log has that entry.
Entry await_entry(Node& self, RelayLinks& links, std::uint32_t index);

/// Our relay: it publishes each entry, and then saves its cursor.
[[noreturn]] void run_usual_relay(Node& self, RelayLinks& links);

/// Adds the routers' source of that number, which feeds them a gateway's entries from the broker.
void add_usual_bridge(World& world, std::uint32_t gateway, const BrokerService& service,
                      const routing::Deployment& routers,
                      const brokering::SubscriberRole& subscriber);

/// What the routers' first observer does with an entry: it sends it to the warehouse, and fails
/// unless that answers before `patience` of silence.
router::Status hand_to_warehouse(Node& self, Address warehouse, const Entry& entry,
                                 Duration patience);

}  // namespace derail::scenarios::piping
