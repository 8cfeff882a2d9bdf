#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/clock.hpp>
#include <derail/model/broker/files.hpp>
#include <derail/model/broker/filter.hpp>
#include <derail/model/broker/settings.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace derail::broker {

/// The sequences from `first` to `last`, which opening gave up when it cut off an unreadable end of
/// the journal. That was either a write that a crash tore before it was acknowledged, or damage to
/// records that were. Nothing tells the two apart, so these sequences are never used again.
struct Gap {
  Cursor first;
  Cursor last;

  bool operator==(const Gap&) const = default;
};

/// A durable log of events of all types, numbered from 1. Calls come one at a time.
class Journal {
 public:
  virtual ~Journal() = default;

  /// Gives the event's sequence once it would survive a crash. A failure uses no sequence,
  /// unless its outcome is unknown.
  [[nodiscard]] virtual Outcome<Cursor> append(const Event& event) = 0;

  /// Hides an earlier event from every later replay. This uses a sequence.
  [[nodiscard]] virtual Outcome<void> revoke(Cursor sequence) = 0;

  /// Scans the unrevoked events above `after` until `max_events` match. The batch's cursor is
  /// the last one scanned, or else `after`. Below `oldest()` this is CursorExpired.
  [[nodiscard]] virtual Outcome<Batch> replay(Cursor after, std::size_t max_events,
                                              const Filter& filter) = 0;

  /// Finds the first unrevoked event of the type that is retained.
  [[nodiscard]] virtual Outcome<std::optional<Cursor>> first_of(std::string_view type) = 0;

  /// Deletes the oldest segments that are past the limits, and tells how many.
  [[nodiscard]] virtual Outcome<std::size_t> prune() = 0;

  /// Gives the lowest cursor that a replay can start from: the first retained sequence minus one.
  [[nodiscard]] virtual Cursor oldest() const = 0;

  /// Gives the last sequence used or given up, or 0 if there is none.
  [[nodiscard]] virtual Cursor last() const = 0;

  /// Lists the gaps above `oldest()`, oldest first. A replay passes over them.
  [[nodiscard]] virtual std::vector<Gap> gaps() const { return {}; }
};

/// Opens the journal in `files`, or an empty one. It checks every record, and makes durable what a
/// killed process left. An unreadable end is cut off and becomes a Gap, unless the witness knows
/// that it was acknowledged. Any other damage is `corrupt`, and then nothing is changed. The files
/// must outlive the journal.
[[nodiscard]] Outcome<std::unique_ptr<Journal>> open_journal(const JournalConfig& config,
                                                             Files& files, Clock clock);

/// Passes every call to another journal. Derive from it to change only some.
class ForwardingJournal : public Journal {
 public:
  explicit ForwardingJournal(std::unique_ptr<Journal> inner) : inner_(std::move(inner)) {}

  Outcome<Cursor> append(const Event& event) override { return inner_->append(event); }
  Outcome<void> revoke(Cursor sequence) override { return inner_->revoke(sequence); }
  Outcome<Batch> replay(Cursor after, std::size_t max_events, const Filter& filter) override {
    return inner_->replay(after, max_events, filter);
  }
  Outcome<std::optional<Cursor>> first_of(std::string_view type) override {
    return inner_->first_of(type);
  }
  Outcome<std::size_t> prune() override { return inner_->prune(); }
  Cursor oldest() const override { return inner_->oldest(); }
  Cursor last() const override { return inner_->last(); }
  std::vector<Gap> gaps() const override { return inner_->gaps(); }

 private:
  std::unique_ptr<Journal> inner_;
};

}  // namespace derail::broker
