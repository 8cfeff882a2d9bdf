#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/catalog.hpp>
#include <derail/model/broker/clock.hpp>
#include <derail/model/broker/settings.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace derail::broker {

/// Says what goes wrong with a durable broker's writes.
struct WriteFaults {
  bool write_fails = false;
  bool write_is_late = false;
  bool revocation_fails = false;
};

/// States the broker's contract as plain code, with its catalog, journal and audit. It shares only
/// data types with the real brokers, keeps every event until a restart, and is for one thread. It
/// has no format, so a journal record counts as one byte.
class ReferenceBroker final : public Broker {
 public:
  /// Starts with the default settings.
  explicit ReferenceBroker(Clock clock) : clock_(std::move(clock)) {}

  /// Starts a new broker on the same catalog, journal and audit.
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
  /// Holds the latest rows of one kind, and how many there have been.
  template <class Row>
  struct Table {
    std::uint64_t total = 0;
    std::deque<Row> latest;

    void add(Row row, std::size_t kept);
    Rows<Row> rows(std::size_t last) const;
  };

  struct Publication {
    Delivery delivery;
    Instant at;
  };
  /// Holds all that one type has published. Its buffer is what follows the first `expired`.
  struct Log {
    std::vector<Publication> all;
    std::size_t expired = 0;
    /// Gives the place in `all` of the latest event with each id.
    std::map<std::string, std::size_t, std::less<>> places;

    bool buffer_is_empty() const { return expired == all.size(); }
    Cursor first_buffered() const { return all.at(expired).delivery.cursor; }
    Cursor highest() const { return all.empty() ? Cursor{0} : all.back().delivery.cursor; }
  };
  struct Subscriber {
    SubscribeRequest request;
    Cursor cursor;
    /// A live subscription is owed the events that match, from this place in its type's log on.
    std::size_t place = 0;
    /// Only a journal subscription has one: the sequence that it reads after.
    std::optional<Cursor> journal_position;
  };
  struct Segment {
    Cursor first;
    Cursor last;
    std::chrono::sys_seconds first_written;
    std::chrono::sys_seconds last_written;
  };

  /// A restart loses all of this.
  struct Memory {
    std::map<std::string, Log> logs;
    Cursor floor;
    std::map<std::string, Subscriber> subscribers;
    std::uint64_t live_subscriptions = 0;
    std::uint64_t journal_subscriptions = 0;
    bool has_active_segment = false;
    Table<Evidence> evidence;
    Table<Evidence> quarantine;
    Table<Lineage> lineage;
    Table<Telemetry> telemetry;
    std::uint64_t publications = 0;
  };

  void expire(Log& log) const;
  Cursor oldest(const Log& log) const;
  Outcome<Published> publish_at(const Event& event, std::optional<Cursor> given);
  std::optional<Outcome<Published>> refusal_or_duplicate(const Event& event,
                                                         const std::vector<Diagnostic>& broken);
  Outcome<Published> append(const Event& event, std::optional<Cursor> given);
  Outcome<Subscription> subscribe_to_journal(const SubscribeRequest& request, Cursor from);
  Outcome<Batch> poll_journal(Subscriber& subscriber, std::size_t max_events);

  Outcome<Cursor> write_event(const Event& event);
  Cursor write_record();
  std::chrono::sys_seconds whole_seconds() const;
  Cursor last_sequence() const;
  Cursor before_first_sequence() const;
  bool only_the_journal_holds_some(const std::string& type);

  void record_validation(const Event& event, const std::vector<Diagnostic>& broken);
  void record_delivery(const Delivery& delivery, const std::string& consumer,
                       const std::string& subscription);

  Clock clock_;
  Settings settings_;
  WriteFaults faults_;
  std::map<std::string, CatalogEntry> catalog_;
  std::deque<Segment> segments_;
  /// These are the journal's events by sequence, less those revoked or pruned, and each type's
  /// sequences.
  std::map<Cursor, Event> journal_;
  std::map<std::string, std::set<Cursor>> journaled_;
  Table<AuditEntry> audit_;
  Memory memory_;
};

}  // namespace derail::broker
