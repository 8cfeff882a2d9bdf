#pragma once

#include <derail/laws/cursor/checkers.hpp>
#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/clock.hpp>
#include <derail/model/broker/filter.hpp>
#include <derail/model/broker/settings.hpp>

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace derail::scenarios {

/// An event's id or, if it has none, its data.
std::string event_name(const broker::Event& event);

/// All that a durable broker has promised, across its restarts.
class BrokerLedger {
 public:
  struct Reader {
    std::string name;
    broker::Filter filter;
    laws::OrderedDelivery delivery;
    broker::Cursor cursor;
  };

  explicit BrokerLedger(const broker::Config& config) : config_(config) {}

  /// Before the run starts. Gives its place in `readers`.
  std::size_t add_reader(const std::string& name, const broker::Filter& filter);
  [[nodiscard]] std::vector<Reader>& readers() { return readers_; }

  /// The broker starts, and knows no ids.
  void restarted();
  /// The broker reads its clock. Any reading may expire events.
  void saw_time(broker::Instant now) { latest_time_ = std::max(latest_time_, now); }

  // Tries to publish come one at a time. One that ends in none of the three ways below stays in
  // doubt, as after a timeout or a crash, and may add its event to the log once.

  void attempted(const broker::Event& event) { in_doubt_.push_back(event); }
  /// The try added its event, no earlier than `at`.
  Verdict accepted(broker::Cursor cursor, broker::Instant at);
  Verdict called_duplicate(broker::Cursor of);
  void refused();

  /// Before `accepted`: the broker no longer has to know this try's id.
  Verdict check_id_is_new() const;

  /// A poll gave this event.
  Verdict appeared(const broker::Delivery& delivery);
  [[nodiscard]] bool was_accepted(broker::Cursor cursor) const { return find(cursor) != nullptr; }
  /// A subscriber may resume from this cursor, so no later event may get it or a lower one.
  void handed_out(broker::Cursor cursor) { highest_ = std::max(highest_, cursor); }

  /// Before a prune tries to remove the events up to this one.
  void pruning(broker::Cursor last) { pruned_through_ = std::max(pruned_through_, last); }
  /// A subscription from 0 is owed only what is retained.
  void started_afresh(std::string_view reader);
  /// A subscription at `cursor` was told that it can go on only from `oldest`.
  Verdict check_expiry(broker::Cursor cursor, broker::Cursor oldest) const;

  /// For a settled run.
  Verdict check_caught_up() const;

 private:
  struct Entry {
    broker::Cursor cursor;
    broker::Event event;
    broker::Instant at;
  };

  /// What one type has accepted since the broker started. The texts are those of `accepted_`.
  struct Topic {
    struct Latest {
      std::size_t entry;  ///< In `accepted_`.
      std::size_t place;  ///< Among this type's.
    };
    std::unordered_map<std::string_view, Latest> ids;
    std::size_t count = 0;
  };

  broker::Event end_try();
  [[nodiscard]] const Entry* find(broker::Cursor cursor) const;
  Verdict unexplained(const broker::Delivery& delivery) const;

  broker::Config config_;
  std::vector<Reader> readers_;
  std::vector<Entry> accepted_;  // ascending
  std::vector<broker::Event> in_doubt_, refused_;
  /// What tries in doubt turned out to have added.
  std::map<broker::Cursor, broker::Event> surfaced_;
  broker::Cursor highest_, pruned_through_;
  std::map<std::string_view, Topic> topics_;
  broker::Instant latest_time_;
};

}  // namespace derail::scenarios
