#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/catalog.hpp>
#include <derail/model/broker/clock.hpp>
#include <derail/model/broker/filter.hpp>
#include <derail/model/broker/settings.hpp>

#include <memory>
#include <optional>

namespace derail::broker {

/// This broker is synchronous, and retains each type's events in memory for a while. It is safe to
/// share between threads.
class InProcessBroker final : public Broker {
  struct State;

 public:
  /// The catalog must outlive the broker.
  [[nodiscard]] static Outcome<std::unique_ptr<InProcessBroker>> create(const Config& config,
                                                                        Catalog& catalog,
                                                                        Clock clock);
  explicit InProcessBroker(std::unique_ptr<State> state);
  ~InProcessBroker() override;

  Outcome<Published> publish(const Event& event) override;
  Outcome<Published> publish_with_cursor(const Event& event, std::string_view cursor) override;
  Outcome<Subscription> subscribe(const SubscribeRequest& request) override;
  Outcome<Batch> poll(std::string_view subscription, std::size_t max_events) override;
  Outcome<void> cancel(std::string_view subscription) override;
  Outcome<void> seed_restart_floor(std::string_view cursor) override;
  Outcome<std::size_t> prune() override { return 0; }
  Records records(std::size_t last) const override;

 private:
  friend class DurableBroker;

  /// A stranded subscription can go on only in the journal.
  struct Stranded {
    Filter filter;
    Cursor cursor;
    Cursor missed;
  };

  /// Returns the outcome, with its records, of an event that would be refused or dropped as a
  /// duplicate. Any other event leaves no trace.
  std::optional<Outcome<Published>> turn_away(const Event& event);
  /// Publishes at `cursor` or, if that is null, at the type's next.
  Outcome<Published> publish_at(const Event& event, const Cursor* cursor);
  /// Acts as `subscribe` does, but also reports expiry if the buffer starts after `needed`.
  Outcome<Subscription> subscribe_needing(const SubscribeRequest& request,
                                          std::optional<Cursor> needed);
  /// Removes the subscription if it has missed an event.
  std::optional<Stranded> take_stranded(std::string_view subscription);

  std::unique_ptr<State> state_;
};

}  // namespace derail::broker
