#pragma once

#include <derail/laws/cursor/acknowledgements.hpp>
#include <derail/laws/cursor/checkers.hpp>
#include <derail/laws/cursor/needless_work.hpp>
#include <derail/model/broker/clock.hpp>
#include <derail/model/broker/settings.hpp>
#include <derail/scenarios/pubsub/protocol.hpp>

#include <boost/container/flat_set.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace derail::scenarios {

Verdict check_matches(const broker::Filter& filter, const broker::Event& event);
Verdict check_batch_size(std::size_t events, std::size_t most);

/// All that a durable broker has promised, across its restarts.
class BrokerLedger {
 public:
  /// A subscriber, which keeps its own cursor.
  struct Reader {
    std::string name;
    broker::Filter filter;
    laws::OrderedDelivery delivery;
    laws::SavedCursor saved;
    /// It has handled, saved or skipped this far since it last started.
    broker::Cursor cursor;
  };

  /// A consumer, whose cursor the broker's node keeps.
  struct Consumer {
    std::string name;
    broker::Filter filter;
    laws::AcknowledgedDelivery delivery;
    laws::SavedCursor floor;
    /// Each start that was asked for, by its seek, with the last event that was owed by then.
    std::map<int, std::pair<brokering::Start, std::optional<laws::Mark>>> starts;
    /// It is the latest that an answer has shown.
    std::optional<int> seek;
    StepRef sought_at;
    broker::Cursor expired_through;
    /// The client has handled these, under any seek.
    boost::container::flat_set<broker::Cursor> handled;
  };

  /// A try to publish. It ends with `accepted`, `called_duplicate` or `failed`, or in a crash.
  /// Until it is known not to have, it may add its event to the log once.
  struct Try {
    const broker::Event& event;
    /// This had been handed out when the try began.
    broker::Cursor highest;
    /// So many events of its type had been accepted by then, in this life.
    std::size_t place;
  };

  explicit BrokerLedger(const broker::Config& config) : config_(config) {}

  /// Before the run starts. These give a place in `readers` or `consumers`.
  std::size_t add_reader(const std::string& name, const broker::Filter& filter);
  std::size_t add_consumer(const brokering::ConsumerConfig& config);
  [[nodiscard]] std::vector<Reader>& readers() { return readers_; }
  [[nodiscard]] std::vector<Consumer>& consumers() { return consumers_; }
  /// Each error of the broker's reads, or of a consumer's store, is a cause.
  [[nodiscard]] laws::RefusalCauses& consumer_causes() { return consumer_causes_; }

  /// The broker starts, and knows no ids.
  void restarted();
  /// The broker reads its clock. Any reading may expire events.
  void saw_time(broker::Instant now) { latest_time_ = std::max(latest_time_, now); }

  [[nodiscard]] Try attempted(const broker::Event& event);
  /// The try added its event, no earlier than `at`.
  Verdict accepted(const Try& attempt, broker::Cursor cursor, broker::Instant at);
  /// All readers and consumers whose filters match must get this accepted event.
  Verdict owe(const broker::Event& event, broker::Cursor cursor);
  Verdict called_duplicate(const Try& attempt, broker::Cursor of);
  Verdict failed(const Try& attempt, bool is_in_doubt);
  /// The broker had cause to reject this event for good.
  void rejected(const broker::Event& event) { rejected_.push_back(event); }

  /// Before `accepted`: the broker no longer has to know this try's id. `others` counts the other
  /// tries under way, which may have pushed it out of the buffer.
  Verdict check_id_is_new(const Try& attempt, std::size_t others) const;
  /// Before the try ends with this cursor or none: no repeat of it was told something else.
  Verdict check_promises(const Try& attempt, std::optional<broker::Cursor> cursor);
  /// A publisher has stopped trying, in the belief that its event was accepted or else rejected.
  Verdict check_receipt(const broker::Event& event, bool is_accepted) const;

  /// A poll gave this event.
  Verdict appeared(const broker::Delivery& delivery);
  [[nodiscard]] bool was_accepted(broker::Cursor cursor) const { return find(cursor) != nullptr; }
  /// A subscriber may resume from this cursor, so no later event may get it or a lower one.
  void handed_out(broker::Cursor cursor);
  [[nodiscard]] broker::Cursor highest() const { return highest_; }

  /// Before a prune tries to remove the events up to this one.
  void pruning(broker::Cursor last);
  [[nodiscard]] broker::Cursor pruned_through() const { return pruned_through_; }
  /// A subscription from 0 is owed only what is retained.
  void started_afresh(std::string_view reader);
  /// Whoever is at `cursor` was told that it can go on only from `oldest`.
  Verdict check_expiry(std::string_view who, laws::Mark cursor, broker::Cursor oldest) const {
    return log_.check_expiry(who, cursor, oldest.value);
  }

  /// For a settled run.
  Verdict check_caught_up();

 private:
  struct Entry {
    broker::Cursor cursor;
    broker::Event event;
    StepRef step;
  };

  /// What one type has accepted since the broker started. The texts are those of `accepted_`.
  struct Topic {
    struct Latest {
      broker::Cursor cursor;
      /// It entered the buffer no earlier than this time, and this place among its type's events.
      broker::Instant at;
      std::size_t place;
    };
    std::unordered_map<std::string_view, Latest> ids;
    std::size_t count = 0;
  };

  /// Gives false if every try of the event that may have added it is known to have done so.
  bool settle_doubt(const broker::Event& event);
  void end_try(const Try& attempt);
  [[nodiscard]] const Entry* find(broker::Cursor cursor) const;
  Verdict unexplained(const broker::Delivery& delivery) const;

  broker::Config config_;
  std::vector<Reader> readers_;
  std::vector<Consumer> consumers_;
  laws::RefusalCauses consumer_causes_{"the consumer", "its store or the broker fails"};
  laws::RetainedLog log_;

  std::vector<Entry> accepted_;  // ascending
  /// These hold an event once for each try.
  std::vector<broker::Event> under_way_, in_doubt_, rejected_;
  std::vector<Entry> refused_;
  /// Repeats that were called duplicates of a try which had not ended, with the cursor given.
  std::vector<Entry> promised_;
  /// What tries in doubt turned out to have added.
  std::map<broker::Cursor, Entry> surfaced_;
  broker::Cursor highest_, pruned_through_;
  StepRef highest_at_;
  std::map<std::string, Topic, std::less<>> topics_;
  broker::Instant latest_time_;
};

}  // namespace derail::scenarios
