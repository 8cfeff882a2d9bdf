#pragma once

#include <derail/model/broker/audit_log.hpp>
#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/in_process_broker.hpp>
#include <derail/model/broker/journal.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace derail::broker {

/// This broker journals each event before it publishes it, and serves from the journal what memory
/// no longer holds. It is safe to share between threads.
class DurableBroker final : public Broker {
  struct Key {
    explicit Key() = default;
  };

 public:
  struct Parts {
    std::unique_ptr<InProcessBroker> inner;  ///< It must have published nothing.
    std::unique_ptr<Journal> journal;
    Clock clock;
    AuditLog& audit;  ///< It must outlive the broker.
    std::chrono::milliseconds write_timeout = Settings{}.write_timeout;
  };

  /// Builds a broker on a journal of your own. `open_broker` puts the usual parts together.
  [[nodiscard]] static Outcome<std::unique_ptr<DurableBroker>> open(Parts parts);
  DurableBroker(Key /*from_open*/, Parts parts) : parts_(std::move(parts)) {}

  Outcome<Published> publish(const Event& event) override;
  Outcome<Published> publish_with_cursor(const Event& event, std::string_view /*cursor*/) override {
    return publish(event);
  }
  Outcome<Subscription> subscribe(const SubscribeRequest& request) override;
  Outcome<Batch> poll(std::string_view subscription, std::size_t max_events) override;
  Outcome<void> cancel(std::string_view subscription) override;
  Outcome<void> seed_restart_floor(std::string_view /*cursor*/) override { return {}; }
  Outcome<std::size_t> prune() override;
  Records records(std::size_t last) const override { return parts_.inner->records(last); }

 private:
  struct JournalReader {
    Filter filter;
    Cursor cursor;
    /// The reader goes on after this. Until it has scanned an event, that may differ from its
    /// cursor.
    Cursor position;
  };

  Error time_out(const Event& event, Cursor sequence);
  Outcome<Batch> read_journal(JournalReader& reader, std::size_t max_events);

  Parts parts_;
  /// Guards the journal and what follows. A publish holds it throughout, so events go inward in
  /// the journal's order and nobody reads a late write before it is revoked. Polls of live
  /// subscriptions do without it, and so never wait for the disk.
  std::mutex mutex_;
  std::map<std::string, JournalReader, std::less<>> readers_;
  std::uint64_t readers_made_ = 0;
};

}  // namespace derail::broker
