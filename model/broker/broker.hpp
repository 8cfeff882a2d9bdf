#pragma once

#include <derail/model/broker/cursor.hpp>
#include <derail/model/broker/error.hpp>
#include <derail/model/broker/event.hpp>
#include <derail/model/broker/records.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace derail::broker {

struct Published {
  Cursor cursor;
  /// The buffer already held this id, at `cursor`, so nothing was added.
  bool duplicate = false;
};

struct SubscribeRequest {
  std::string type;
  /// This is the last cursor that the subscriber saw, as text. "0" asks for all that is retained.
  std::string from_cursor = "0";
  /// If this is set, only events with exactly this subject are delivered.
  std::optional<std::string> subject_id;
  /// Records name the subscriber by this, or else by the subscription's id.
  std::optional<std::string> consumer;
};

struct Subscription {
  std::string id;
  Cursor cursor;
};

struct Delivery {
  Cursor cursor;
  Event event;
};

struct Batch {
  /// A subscription from this cursor goes on after these events.
  Cursor cursor;
  std::vector<Delivery> events;
};

/// A subscriber gets every event that it is owed, in order, or an error that says it cannot.
/// docs/broker.md has the rules. Implement this to have your own broker checked and simulated.
class Broker {
 public:
  virtual ~Broker() = default;

  [[nodiscard]] virtual Outcome<Published> publish(const Event& event) = 0;

  /// Publishes at a cursor above the type's highest. A durable broker ignores `cursor`.
  [[nodiscard]] virtual Outcome<Published> publish_with_cursor(const Event& event,
                                                               std::string_view cursor) = 0;

  [[nodiscard]] virtual Outcome<Subscription> subscribe(const SubscribeRequest& request) = 0;

  /// Returns up to `max_events` of the next events that the subscription is owed. There is no
  /// acknowledgement: they are not returned again.
  [[nodiscard]] virtual Outcome<Batch> poll(std::string_view subscription,
                                            std::size_t max_events) = 0;

  [[nodiscard]] virtual Outcome<void> cancel(std::string_view subscription) = 0;

  /// Declares that events up to `cursor` existed before this broker did, so that a subscriber
  /// from before then is told of its loss. A durable broker knows already, and ignores this.
  [[nodiscard]] virtual Outcome<void> seed_restart_floor(std::string_view cursor) = 0;

  /// Deletes the journal's segments that are past its limits, and tells how many.
  [[nodiscard]] virtual Outcome<std::size_t> prune() = 0;

  /// Returns the metrics, and at most the `last` rows of each kind.
  [[nodiscard]] virtual Records records(std::size_t last) const = 0;
};

/// Passes every call to another broker. Derive from it to change only some.
class ForwardingBroker : public Broker {
 public:
  explicit ForwardingBroker(std::unique_ptr<Broker> inner) : inner_(std::move(inner)) {}

  Outcome<Published> publish(const Event& event) override { return inner_->publish(event); }
  Outcome<Published> publish_with_cursor(const Event& event, std::string_view cursor) override {
    return inner_->publish_with_cursor(event, cursor);
  }
  Outcome<Subscription> subscribe(const SubscribeRequest& request) override {
    return inner_->subscribe(request);
  }
  Outcome<Batch> poll(std::string_view subscription, std::size_t max_events) override {
    return inner_->poll(subscription, max_events);
  }
  Outcome<void> cancel(std::string_view subscription) override {
    return inner_->cancel(subscription);
  }
  Outcome<void> seed_restart_floor(std::string_view cursor) override {
    return inner_->seed_restart_floor(cursor);
  }
  Outcome<std::size_t> prune() override { return inner_->prune(); }
  Records records(std::size_t last) const override { return inner_->records(last); }

 private:
  std::unique_ptr<Broker> inner_;
};

}  // namespace derail::broker
