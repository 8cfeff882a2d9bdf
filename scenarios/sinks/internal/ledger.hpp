#pragma once

#include <derail/laws/coverage/checkers.hpp>
#include <derail/laws/cursor/needless_work.hpp>
#include <derail/scenarios/sinks/sink.hpp>

#include <limits>
#include <map>

namespace derail::scenarios::sinking {

inline constexpr Offset no_end = std::numeric_limits<Offset>::max();

/// Judges the coverage store's answers by what the sinks hold, and the tracker's messages by those
/// answers.
class Ledger {
 public:
  explicit Ledger(std::size_t lanes) : lanes_(lanes) {}

  /// These were recorded before the run. They count as written, though no object holds them.
  void begin_with(LaneRef lane, Ranges archived);

  // The sinks. Once a sink's disk is damaged, only `check_kept` objects to what it has lost.

  /// The offsets that were last seen under each name, which may be none.
  using Objects = std::map<std::string, Range>;
  using Entry = Objects::value_type;

  /// Call it before each put. The entry lasts as long as the ledger.
  Entry& putting(LaneRef lane, const std::string& name) {
    return *lanes_[lane->index].objects.try_emplace(name).first;
  }
  /// Looks at what the sink now holds durably under that name.
  Verdict put_ended(Span span, Entry& entry, const Sink& sink, PutResult result);
  [[nodiscard]] const Objects& objects(LaneRef lane) const { return lanes_[lane->index].objects; }

  // The coverage store. Its calls may overlap.

  laws::RefusalCauses& store_failures() { return store_failures_; }
  /// What the store showed before this no longer counts as its final word.
  void tracker_started();
  Verdict recording(Span span);
  void recorded(Span span) { lanes_[span.lane->index].recent.push_back(span.range); }
  /// A read of the offsets below `up_to` begins. `read_ended` follows, unless the tracker crashes.
  void reading(LaneRef lane, Offset up_to);
  void read_ended(LaneRef lane) { --lanes_[lane->index].open_reads; }
  Verdict saw_covered(LaneRef lane, const Ranges& covered);
  Verdict saw_gaps(LaneRef lane, Offset up_to, const Ranges& gaps);

  // What the tracker says.

  Verdict check_confirmation(Span span) const;
  /// It may ask for what was recorded since the tracker's latest read of the lane began, or lies
  /// beyond that read.
  Verdict check_assignment(const Assign& assignment) const;

  // For a settled run.

  /// All up to `end` is recorded, and the store has shown so since it last changed.
  Verdict check_closed(LaneRef lane, Offset end) const;
  /// Looks at all of a lane's objects again. A loss is told only once.
  Verdict inspect_all(LaneRef lane, const Sink& sink);
  /// If the sink's disk is damaged, its intact objects still hold all of the span.
  Verdict check_kept(Span span, const Sink& sink) const;

 private:
  struct Account {
    /// After one of `objects` has changed.
    Verdict check_objects(LaneRef lane);
    [[nodiscard]] std::optional<Range> first_unrecorded(Span span) const;

    laws::CoverageLedger coverage;
    Ranges archived;
    Objects objects;
    /// The records that have succeeded since a read last began. An answer that is under way may be
    /// older than they are, so `coverage` hears of them only as the next read begins.
    Ranges recent;
    int open_reads = 0;
    Offset last_read_below = no_end;
    Offset shown_whole = 0;
  };

  std::vector<Account> lanes_;
  laws::RefusalCauses store_failures_{"the coverage store", "a call to its service fails"};
};

}  // namespace derail::scenarios::sinking
