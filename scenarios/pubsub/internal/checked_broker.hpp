#pragma once

#include <derail/scenarios/pubsub/internal/broker_service.hpp>
#include <derail/scenarios/pubsub/internal/watched_files.hpp>

#include <memory>
#include <string>
#include <unordered_map>

namespace derail::scenarios {

/// One life of a service's broker. Each answer is held against the laws before it is passed on.
/// Calls block, and must come one at a time.
class CheckedBroker {
 public:
  /// Opens the broker, and restarts the node if that fails. The files must outlive it.
  CheckedBroker(Node& self, const BrokerService& service, broker::Files& files);
  CheckedBroker(const CheckedBroker&) = delete;
  CheckedBroker& operator=(const CheckedBroker&) = delete;

  [[nodiscard]] broker::Outcome<broker::Published> publish(const broker::Event& event);
  /// For the ledger's reader of that name.
  [[nodiscard]] broker::Outcome<broker::Subscription> subscribe(const std::string& reader,
                                                                const broker::Filter& filter,
                                                                broker::Cursor from);
  [[nodiscard]] broker::Outcome<broker::Batch> poll(const std::string& subscription,
                                                    std::size_t max_events);
  void cancel(const std::string& subscription);
  void prune();

 private:
  struct Subscribed {
    broker::Filter filter;
    broker::Cursor cursor;
    bool live;
  };

  broker::Instant now();
  [[nodiscard]] bool is_unfit(const broker::Event& event) const;
  void check_failed_publish(const broker::Event& event, const broker::Error& error);
  void check_failed_read(const char* call, broker::Cursor cursor, const broker::Error& error);
  void check_files_failed(const char* call, const broker::Error& error) const;
  void check_batch(const Subscribed& subscribed, const broker::Batch& batch,
                   std::size_t max_events);

  Node& self_;
  const BrokerService& service_;
  WatchedFiles files_;
  broker::AuditLog audit_;
  std::unique_ptr<broker::Broker> broker_;
  std::unordered_map<std::string, Subscribed> subscriptions_;
};

}  // namespace derail::scenarios
