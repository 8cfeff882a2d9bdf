#pragma once

#include <derail/scenarios/pubsub/internal/broker_service.hpp>
#include <derail/scenarios/pubsub/internal/watched_storage.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace derail::scenarios {

/// One life of a service's broker. Each answer is held against the laws before it is passed on.
/// Calls block, and may overlap, except those for one subscription.
class CheckedBroker final : public broker::Broker {
 public:
  /// Opens the broker, and ends this life of the node if that fails. The files and the witness,
  /// which may be null, must outlive it.
  CheckedBroker(Node& self, const BrokerService& service, broker::Settings settings,
                broker::Files& files, broker::Witness* witness);
  CheckedBroker(const CheckedBroker&) = delete;
  CheckedBroker& operator=(const CheckedBroker&) = delete;

  broker::Outcome<broker::Published> publish(const broker::Event& event) override;
  /// The request's consumer, if any, names a reader of the ledger.
  broker::Outcome<broker::Subscription> subscribe(const broker::SubscribeRequest& request) override;
  broker::Outcome<broker::Batch> poll(std::string_view subscription,
                                      std::size_t max_events) override;
  broker::Outcome<void> cancel(std::string_view subscription) override;
  broker::Outcome<std::size_t> prune() override;

  // A durable broker ignores both cursors.
  broker::Outcome<broker::Published> publish_with_cursor(const broker::Event& event,
                                                         std::string_view /*cursor*/) override {
    return publish(event);
  }
  broker::Outcome<void> seed_restart_floor(std::string_view /*cursor*/) override { return {}; }
  [[nodiscard]] broker::Records records(std::size_t last) const override {
    return broker_->records(last);
  }

  /// Keeps accepted events out of the trace, which thousands in one instant would flood.
  void leave_out_notes() { notes_accepted_ = false; }

 private:
  using Call = WatchedStorage::Call;

  struct Subscribed {
    broker::Filter filter;
    /// The subscription has had nothing above this.
    broker::Cursor reached;
    /// It asked to start at this cursor, which had not been handed out.
    std::optional<broker::Cursor> ahead;
    bool live;
  };

  [[nodiscard]] bool is_unfit(const broker::Event& event) const;
  [[nodiscard]] bool is_damaged() const;
  void check_accepted(const Call& call, const BrokerLedger::Try& attempt, broker::Cursor cursor);
  void check_failed_publish(const Call& call, const BrokerLedger::Try& attempt,
                            const broker::Error& error);
  void check_failed_read(const Call& call, const char* what, broker::Cursor cursor,
                         const broker::Error& error);
  void check_has_cause(const Call& call, const char* what, const broker::Error& error) const;
  void check_batch(Subscribed& subscribed, const broker::Batch& batch, std::size_t max_events);

  Node& self_;
  const BrokerService& service_;
  WatchedStorage storage_;
  broker::AuditLog audit_;
  std::unique_ptr<broker::Broker> broker_;
  std::map<std::string, Subscribed, std::less<>> subscriptions_;
  bool notes_accepted_ = true;
};

}  // namespace derail::scenarios
