#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/catalog.hpp>
#include <derail/model/broker/clock.hpp>
#include <derail/model/broker/settings.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace derail::broker {

/// What goes wrong with a durable broker's writes.
struct WriteFaults {
  bool write_fails = false;
  bool write_is_late = false;
  bool revocation_fails = false;
};

/// The broker's contract as plain code, with its catalog, journal and audit. It shares only data
/// types with the real brokers, forgets nothing, searches everything, and is for one thread.
/// It has no format, so a journal record counts as one byte.
class ReferenceBroker final : public Broker {
 public:
  /// Starts with the default settings.
  explicit ReferenceBroker(Clock clock) : clock_(std::move(clock)) {}

  /// A new broker on the same catalog, journal and audit.
  [[nodiscard]] Outcome<void> restart(const Settings& settings);
  [[nodiscard]] Outcome<void> register_type(const CatalogEntry& entry);
  void set_faults(WriteFaults faults) { faults_ = faults; }

  Outcome<Published> publish(const Event& event) override;
  Outcome<Published> publish_with_cursor(const Event& event, std::string_view cursor) override;
  Outcome<Subscription> subscribe(const SubscribeRequest& request) override;
  Outcome<Batch> poll(std::string_view subscription, std::size_t max_events) override;
  Outcome<void> cancel(std::string_view subscription) override;
  Outcome<void> seed_restart_floor(std::string_view cursor) override;
  Outcome<std::size_t> prune() override;
  Records records(std::size_t last) const override;

  [[nodiscard]] std::vector<CatalogEntry> catalog() const;
  [[nodiscard]] Rows<AuditEntry> audit(std::size_t last) const;

 private:
  struct Buffered {
    Delivery delivery;
    Instant published;
  };
  struct Subscriber {
    SubscribeRequest request;
    Cursor cursor;
    std::deque<Delivery> owed;
    /// Only a journal subscription has one: the sequence that it reads after.
    std::optional<Cursor> journal_position;
  };
  struct JournalRecord {
    Cursor sequence;
    std::chrono::sys_seconds written;
    std::optional<Event> event;
    std::optional<Cursor> revokes;
  };
  using Segment = std::vector<JournalRecord>;

  /// What a restart loses.
  struct Memory {
    std::map<std::string, std::deque<Buffered>> buffers;
    std::map<std::string, Cursor> highest;
    Cursor floor;
    std::map<std::string, Subscriber> subscribers;
    std::uint64_t live_subscriptions = 0;
    std::uint64_t journal_subscriptions = 0;
    bool has_active_segment = false;
    std::vector<Evidence> evidence;
    std::vector<Evidence> quarantine;
    std::vector<Lineage> lineage;
    std::vector<Telemetry> telemetry;
    std::uint64_t publications = 0;
  };

  void expire(const std::string& type);
  Cursor oldest(const std::string& type);
  void record_validation(const Event& event);
  std::optional<Outcome<Published>> refusal_or_duplicate(const Event& event);
  Outcome<Published> publish_in_memory(const Event& event, std::optional<Cursor> given);
  Outcome<Published> publish_durably(const Event& event);
  Outcome<Subscription> subscribe_to_journal(const SubscribeRequest& request, Cursor from);
  Outcome<Batch> poll_journal(Subscriber& subscriber, std::size_t max_events);

  std::chrono::sys_seconds whole_seconds() const;
  Cursor write_record(std::optional<Event> event, std::optional<Cursor> revokes);
  Cursor last_sequence() const;
  Cursor before_first_sequence() const;
  std::vector<Delivery> unrevoked_events() const;
  bool only_the_journal_holds_some(const std::string& type);

  Clock clock_;
  Settings settings_;
  WriteFaults faults_;
  std::map<std::string, CatalogEntry> catalog_;
  std::deque<Segment> segments_;
  std::vector<AuditEntry> audit_;
  Memory memory_;
};

}  // namespace derail::broker
