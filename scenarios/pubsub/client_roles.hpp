#pragma once

#include <derail/scenarios/pubsub/protocol.hpp>

#include <cstddef>
#include <functional>
#include <optional>

// The code of a broker's clients, and what it is given. It knows of no law.
namespace derail::scenarios::brokering {

/// Blocks, trying again until the event is accepted (true) or rejected for good.
bool publish_until_answered(Node& self, Address server, const Publish& request);

/// Publishes one event: `publish_until_answered`, or your own.
using PublisherRole = std::function<bool(Node&, Address server, const Publish&)>;

/// Holds what a subscriber's node gives it, for one life. Its calls block.
class SubscriberHost {
 public:
  /// Says how the store changes its cursor. A save that failed may still do so later.
  using Write = void (*)(broker::Cursor& stored, broker::Cursor to);

  const Address server;
  /// It outlives the node, so a Fetch may point to it.
  const broker::Filter& filter;
  const std::size_t batch;

  /// Gives the saved cursor, after which events are then due, or nothing if the store fails.
  [[nodiscard]] virtual std::optional<broker::Cursor> load() = 0;
  /// Tells whether the store confirmed the save.
  virtual bool save(broker::Cursor cursor, Write write) = 0;

  /// Hands an event to the application.
  virtual void handle(const broker::Delivery& delivery) = 0;
  /// Tells the application that it will not get the events through this cursor.
  virtual void report_expiry(broker::Cursor through) = 0;

 protected:
  SubscriberHost(Address its_server, const broker::Filter& its_filter, std::size_t its_batch)
      : server(its_server), filter(its_filter), batch(its_batch) {}
  ~SubscriberHost() = default;
};

/// Fetches from the saved cursor, handles each batch, and saves the cursor.
[[noreturn]] void run_subscriber(Node& self, SubscriberHost& host);

/// The task of a subscriber's node: `run_subscriber`, or your own. The host lasts until it ends.
using SubscriberRole = std::function<void(Node&, SubscriberHost&)>;

/// Holds what the node of a consumer's client gives it, for one life.
struct WorkerHost {
  Address server;
  std::size_t batch;
  /// Hands an event to the application, which must come before its acknowledgement. Blocks.
  std::function<void(const broker::Delivery&)> handle;
};

/// Pulls events, handles and acknowledges them in any order, and now and then seeks.
[[noreturn]] void run_worker(Node& self, const WorkerHost& host);

/// The task of a consumer's client: `run_worker`, or your own. The host lasts until it ends.
using WorkerRole = std::function<void(Node&, const WorkerHost&)>;

}  // namespace derail::scenarios::brokering
