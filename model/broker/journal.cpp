#include <derail/assert.hpp>
#include <derail/model/broker/internal/journal_format.hpp>
#include <derail/model/broker/internal/journal_index.hpp>
#include <derail/model/broker/internal/recovery.hpp>
#include <derail/model/broker/journal.hpp>
#include <derail/model/broker/witness.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace derail::broker {
namespace {

using internal::EventView;
using internal::file_error;
using internal::Record;
using internal::Segment;
using internal::Stretch;

/// Room is made for this many at most, since a filter may pass far fewer than were asked for.
constexpr std::size_t usual_batch = 128;

/// A file to be cut to `size`, or deleted if that is 0.
struct Cut {
  std::string file;
  std::uint64_t size = 0;
  bool is_due = false;

  void start(std::string_view name, std::uint64_t to_size) {
    file = name;
    size = to_size;
    is_due = true;
  }
};

/// A journal in segment files. Any file call may fail or throw, so each change is noted as
/// unfinished before it starts, and enters the index only once it is durable.
class FileJournal final : public Journal {
 public:
  FileJournal(const JournalConfig& config, Files& files, Clock clock, internal::JournalIndex index,
              Extent witnessed)
      : config_(config),
        files_(files),
        clock_(std::move(clock)),
        index_(std::move(index)),
        witnessed_(witnessed) {}

  /// Has the witness know of every record, and that those through `pruned` may go. No record is
  /// acknowledged or served before that, or its loss could go unnoticed.
  Outcome<void> tell_witness(Cursor pruned, ErrorKind failure = ErrorKind::journal_write) {
    if (config_.witness == nullptr) return {};
    const Extent extent{std::max(pruned, witnessed_.pruned), index_.last_record()};
    if (extent == witnessed_) return {};
    if (const auto raised = config_.witness->raise(extent); !raised) {
      return fail(file_error(failure, "write to", "the witness", raised.error()));
    }
    witnessed_ = extent;
    return {};
  }

  Outcome<Cursor> append(const Event& event) override { return write(EventView(event)); }

  Outcome<void> revoke(Cursor sequence) override {
    if (sequence.value == 0 || sequence > last()) {
      return fail(Error{.kind = ErrorKind::invalid_cursor,
                        .detail = fmt::format("there is no record {} to revoke", sequence.value)});
    }
    return write(internal::Revocation{sequence}).map([](Cursor) {});
  }

  Outcome<Batch> replay(Cursor after, std::size_t max_events, const Filter& filter) override {
    if (after < oldest()) {
      return fail(Error{
          .kind = ErrorKind::cursor_expired, .type = filter.type.value_or(""), .oldest = oldest()});
    }
    if (auto told = tell_witness(oldest(), ErrorKind::journal_read); !told) {
      return fail(std::move(told.error()));
    }
    Batch batch{.cursor = after};
    if (after < last()) {
      batch.events.reserve(std::min({max_events, last().value - after.value, usual_batch}));
    }
    for (Cursor reached = after; reached < last() && batch.events.size() < max_events;) {
      const std::optional<Stretch> next =
          filter.type ? index_.next_stretch(*filter.type, reached) : index_.next_stretch(reached);
      if (!next) break;
      const auto scanned = scan_block(*next, max_events, filter, batch.events);
      if (!scanned) return fail(scanned.error());
      DERAIL_ASSERT(*scanned > reached);
      reached = *scanned;
    }
    if (batch.events.size() < max_events) {
      // What the index let us pass over counts as scanned.
      batch.cursor = std::max(after, index_.last_visible());
    } else if (!batch.events.empty()) {
      batch.cursor = batch.events.back().cursor;
    }
    return batch;
  }

  Outcome<std::optional<Cursor>> first_of(std::string_view type) override {
    const std::optional<Stretch> stretch = index_.next_stretch(type, oldest());
    if (!stretch) return std::nullopt;
    if (!index_.is_hidden(stretch->first)) return stretch->first;
    return replay(stretch->first, 1, {.type = std::string(type)}).map([](const Batch& next) {
      return next.events.empty() ? std::nullopt : std::optional(next.events.front().cursor);
    });
  }

  Outcome<std::size_t> prune() override {
    const std::deque<Segment>& segments = index_.segments();
    const auto has_spare = [&](std::size_t taken) { return taken + 1 < segments.size(); };
    const std::chrono::sys_seconds now = whole_seconds();
    std::size_t count = 0;
    std::uint64_t bytes = index_.total_bytes();
    while (has_spare(count) && config_.keep_age &&
           now - segments[count].last_written > *config_.keep_age) {
      bytes -= segments[count++].size;
    }
    while (has_spare(count) && config_.keep_bytes && bytes > *config_.keep_bytes) {
      bytes -= segments[count++].size;
    }

    // Each deletion is durable before the next starts. Otherwise a crash could bring back an
    // older segment alone, leaving a gap, or an event without its revocation.
    Outcome<void> deleted = finish(unfinished_deletion_);
    if (deleted && count > 0) deleted = tell_witness(segments[count - 1].last);
    for (std::size_t i = 0; i < count && deleted; ++i) {
      unfinished_deletion_.start(segments.front().name, 0);
      index_.drop_oldest_segment();
      deleted = finish(unfinished_deletion_);
    }
    return deleted.map([&] { return count; });
  }

  Cursor oldest() const override { return index_.oldest(); }
  Cursor last() const override { return index_.last(); }
  std::vector<Gap> gaps() const override { return index_.gaps(); }

 private:
  std::chrono::sys_seconds whole_seconds() const {
    return std::chrono::floor<std::chrono::seconds>(clock_());
  }

  bool needs_new_segment(std::chrono::sys_seconds now) const {
    if (!has_active_segment_) return true;
    const Segment& active = index_.segments().back();
    return active.size >= config_.segment_bytes ||
           now - active.first_written >= config_.segment_age;
  }

  Outcome<Cursor> write(decltype(Record::body) body) {
    if (last().value == std::numeric_limits<std::uint64_t>::max()) {
      return fail(Error{.kind = ErrorKind::journal_write, .detail = "no sequences are left"});
    }
    if (const auto undone = finish(unfinished_write_); !undone) return fail(undone.error());

    DERAIL_ASSERT(!unfinished_write_.is_due);
    const Record record{{last().value + 1}, whole_seconds(), body};
    internal::encode(record, encoded_);
    const bool is_new = needs_new_segment(record.written);
    Outcome<void> added = add(record, is_new);
    // What the active segment has no room for may fit in a file of its own.
    if (!added && added.error().too_large && !is_new) added = add(record, true);
    if (!added) return fail(std::move(added.error()));
    if (auto told = tell_witness(oldest()); !told) {
      // The witness may know of the record, so it is too late to undo it.
      told.error().outcome_unknown = true;
      return fail(std::move(told.error()));
    }
    return record.sequence;
  }

  /// Makes the encoded record durable, or else tries to undo the attempt.
  Outcome<void> add(const Record& record, bool is_new) {
    if (is_new) {
      unfinished_write_.start(internal::segment_name(record.sequence), 0);
    } else {
      unfinished_write_.start(index_.segments().back().name, index_.segments().back().size);
    }
    const std::string& name = unfinished_write_.file;
    if (const auto stored = store(name, is_new); !stored) {
      Error error = file_error(ErrorKind::journal_write, "write", name, stored.error());
      error.outcome_unknown = !finish(unfinished_write_);
      error.too_large = !error.outcome_unknown && stored.error() == std::errc::file_too_large;
      return fail(std::move(error));
    }
    if (is_new) index_.start_segment(name);
    index_.add(record, encoded_.size());
    has_active_segment_ = true;
    unfinished_write_.is_due = false;
    return {};
  }

  FileResult<void> store(std::string_view name, bool is_new) {
    FileResult<void> step;
    if (is_new) step = files_.create(name);
    if (step) step = files_.append(name, encoded_);
    if (step) step = files_.sync(name);
    if (step && is_new) step = files_.sync_directory();
    return step;
  }

  Outcome<void> finish(Cut& cut) {
    if (!cut.is_due) return {};
    if (const auto done = internal::cut_durably(files_, cut.file, cut.size); !done) {
      const char* const action = cut.size == 0 ? "delete" : "cut back";
      return fail(file_error(ErrorKind::journal_write, action, cut.file, done.error()));
    }
    cut.is_due = false;
    return {};
  }

  /// Adds to `events` from the stretch's first block, and tells the last sequence it read.
  Outcome<Cursor> scan_block(Stretch stretch, std::size_t max_events, const Filter& filter,
                             std::vector<Delivery>& events) {
    const internal::Block block = index_.block_holding(stretch.first);
    const auto content = files_.read(block.file, block.offset, block.size);
    if (!content) {
      return fail(file_error(ErrorKind::journal_read, "read", block.file, content.error()));
    }
    Cursor reached{block.first.value - 1};
    const auto damaged = [&] {
      return fail(
          Error{.kind = ErrorKind::journal_read,
                .detail = fmt::format("{}: record {} is damaged", block.file, reached.value + 1)});
    };
    std::string_view rest = *content;
    for (; reached.value + 1 < stretch.first.value; ++reached.value) {
      if (!internal::skip_record(rest)) return damaged();
    }
    do {
      const auto record = internal::take_record(rest);
      if (!record || record->sequence.value != reached.value + 1) return damaged();
      reached = record->sequence;
      const auto* const event = std::get_if<EventView>(&record->body);
      if (event != nullptr && filter.matches(*event) && !index_.is_hidden(reached)) {
        events.push_back({reached, *Event::from_bytes(event->bytes())});
      }
    } while (!rest.empty() && reached < stretch.last && events.size() < max_events);
    return reached;
  }

  const JournalConfig config_;
  Files& files_;
  const Clock clock_;
  internal::JournalIndex index_;
  Extent witnessed_;
  bool has_active_segment_ = false;
  std::string encoded_;
  /// Undoes a write that did not complete. Nothing more is written until it has.
  Cut unfinished_write_;
  Cut unfinished_deletion_;
};

}  // namespace

Outcome<std::unique_ptr<Journal>> open_journal(const JournalConfig& config, Files& files,
                                               Clock clock) {
  if (config.segment_bytes == 0 || config.segment_age.count() <= 0 || config.keep_bytes == 0U ||
      config.block_bytes == 0 || (config.keep_age && config.keep_age->count() <= 0)) {
    return fail(Error{
        .kind = ErrorKind::invalid_config,
        .detail =
            "segment_bytes, segment_age, keep_age, keep_bytes and block_bytes must be above zero"});
  }
  const auto promised = config.witness != nullptr ? config.witness->load() : Extent{};
  if (!promised) {
    return fail(file_error(ErrorKind::journal_read, "read", "the witness", promised.error()));
  }
  auto index = internal::recover(config, files, *promised);
  if (!index) return fail(std::move(index.error()));
  auto journal =
      std::make_unique<FileJournal>(config, files, std::move(clock), std::move(*index), *promised);
  if (auto told = journal->tell_witness(journal->oldest()); !told)
    return fail(std::move(told.error()));
  return journal;
}

}  // namespace derail::broker
