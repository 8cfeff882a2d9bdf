#include <derail/assert.hpp>
#include <derail/model/broker/internal/recovery.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <tuple>
#include <utility>

namespace derail::broker::internal {
namespace {

auto corrupt(std::string_view file, std::uint64_t offset, std::string_view cause) {
  return fail(Error{.kind = ErrorKind::corrupt,
                    .detail = fmt::format("{} at byte {}: {}", file, offset, cause)});
}

auto newer_format(std::string_view file) {
  return fail(Error{.kind = ErrorKind::newer_format,
                    .detail = fmt::format("{} is in a format newer than version {}, the latest "
                                          "that this program reads",
                                          file, format_version)});
}

/// One opening of a journal. It reads everything first, and changes files only after that.
class Recovery {
 public:
  Recovery(const JournalConfig& config, Files& files) : files_(files), index_(config.block_bytes) {
    index_.start_after(config.start_after);
  }

  Outcome<JournalIndex> run(Extent promised) && {
    Outcome<void> done = list();
    for (std::size_t i = 0; done && i < segments_.size(); ++i) {
      const auto& [file, first] = segments_[i];
      done = scan(file, first, i + 1 == segments_.size());
    }
    if (!done) return fail(std::move(done.error()));
    pass_gaps();
    if (!gaps_.empty() && gaps_.back().last > index_.last()) {
      return out_of_place(gap_name(gaps_.back()));
    }
    if (auto covered = check_covers(promised); !covered) return fail(std::move(covered.error()));
    return cut_back().and_then([&] { return save_what_is_left(); }).map([&] {
      remove_pruned_gaps();
      return std::move(index_);
    });
  }

 private:
  Outcome<void> list() {
    auto listed = files_.list();
    if (!listed) {
      return fail(file_error(ErrorKind::journal_read, "list", "the segments", listed.error()));
    }
    if (!std::ranges::is_sorted(*listed, {}, &FileInfo::name)) {
      std::ranges::sort(*listed, {}, &FileInfo::name);
    }
    for (FileInfo& file : *listed) {
      if (const auto first = first_sequence_in(file.name)) {
        segments_.emplace_back(std::move(file), *first);
      } else if (const auto gap = gap_in(file.name)) {
        gaps_.push_back(*gap);
      }
    }
    return {};
  }

  /// Indexes the whole records of one file.
  Outcome<void> scan(const FileInfo& file, Cursor named, bool is_newest) {
    auto content = files_.read(file.name, 0, file.size);
    if (!content) {
      return fail(file_error(ErrorKind::journal_read, "read", file.name, content.error()));
    }
    if (content->size() != file.size) {
      return fail(file_error(ErrorKind::journal_read, "read all of", file.name,
                             std::make_error_code(std::errc::io_error)));
    }

    std::string_view rest = *content;
    std::uint64_t offset = 0;
    Cursor expected = named;
    for (; !rest.empty(); ++expected.value) {
      const auto record = take_record(rest);
      if (!record && record.error() == Flaw::newer_format) return newer_format(file.name);
      if (!record) {
        if (record.error() == Flaw::unreadable && is_newest && is_last_write(rest, expected)) break;
        return corrupt(file.name, offset, fmt::format("record {} is damaged", expected.value));
      }
      if (record->sequence != expected) {
        return corrupt(file.name, offset,
                       fmt::format("record {} stands where {} belongs", record->sequence.value,
                                   expected.value));
      }
      if (offset == 0 && !start_segment(file.name, named)) return out_of_place(file.name);
      const std::uint64_t end = file.size - rest.size();
      index_.add(*record, end - offset);
      last_record_at_ = std::exchange(offset, end);
    }

    if (offset == 0 || offset < file.size) cuts_.push_back({file.name, offset});
    if (offset > 0) last_record_.assign(*content, last_record_at_, offset - last_record_at_);
    if (!is_newest) return {};
    // Pruning never takes the last record, so a newest segment with none still shows how far the
    // journal had come.
    pass_gaps();
    if (offset == 0 && named.value > 0 && named.value - 1 > index_.last().value) {
      return out_of_place(file.name);
    }
    if (!rest.empty()) give_up(expected, most_records_in(rest, expected));
    return {};
  }

  Outcome<void> check_covers(Extent promised) const {
    const auto missing = [](Cursor after, Cursor last) {
      return fail(Error{.kind = ErrorKind::corrupt,
                        .detail = fmt::format("records {} to {} were written, and are gone",
                                              after.value + 1, last.value)});
    };
    if (promised == Extent{}) return {};
    if (index_.oldest() > promised.pruned) return missing(promised.pruned, index_.oldest());
    if (index_.last_record() < promised.last) return missing(index_.last_record(), promised.last);
    return {};
  }

  /// Tells whether the segment starts where the records and gaps before it end.
  bool start_segment(const std::string& name, Cursor first) {
    const Cursor before{first.value - 1};
    if (index_.segments().empty()) {
      // Pruning lets the oldest segment start anywhere. Gaps just before it are still retained.
      Cursor pruned = before;
      for (const Gap& gap : std::views::reverse(gaps_)) {
        if (gap.first <= pruned && pruned <= gap.last) pruned = {gap.first.value - 1};
      }
      index_.start_after(pruned);
    }
    pass_gaps(before);
    if (index_.last() != before) return false;
    index_.start_segment(name);
    return true;
  }

  /// Enters the gaps that follow the last record, as far as `limit`.
  void pass_gaps(Cursor limit = {std::numeric_limits<std::uint64_t>::max()}) {
    for (; gaps_passed_ < gaps_.size(); ++gaps_passed_) {
      const Gap& gap = gaps_[gaps_passed_];
      if (gap.first.value - 1 > index_.last().value || gap.first > limit) return;
      const Cursor last = std::min(gap.last, limit);
      if (last > index_.last()) index_.add_gap_through(last);
    }
  }

  /// Gives up `count` sequences from `first`, unless an interrupted opening already did.
  void give_up(Cursor first, std::uint64_t count) {
    if (count == 0 || first <= index_.last()) return;
    count = std::min(count - 1, std::numeric_limits<std::uint64_t>::max() - first.value);
    new_gap_ = {first, {first.value + count}};
    index_.add_gap_through(new_gap_->last);
  }

  // The note of a gap is durable before the cut removes the only other trace of its sequences.
  Outcome<void> cut_back() {
    const bool ends_in_gap = !index_.gaps().empty() && index_.gaps().back().last == index_.last();
    DERAIL_ASSERT(!new_gap_ || (ends_in_gap && !cuts_.empty()));
    if (ends_in_gap && !cuts_.empty()) {
      const std::string name = gap_name(index_.gaps().back());
      FileResult<void> noted;
      if (new_gap_) noted = files_.create(name);
      if (noted) noted = files_.sync_directory();
      if (!noted) return fail(file_error(ErrorKind::journal_write, "create", name, noted.error()));
    }
    for (const FileInfo& cut : cuts_) {
      if (const auto done = cut_durably(files_, cut.name, cut.size); !done) {
        return fail(file_error(ErrorKind::journal_write, "cut back", cut.name, done.error()));
      }
    }
    return {};
  }

  // A killed process can leave a whole last record that was never synced, or whose sync failed.
  // It is about to be served and built upon, so a later power cut must not take it. Linux leaves
  // the bytes of a failed sync readable but clean, so a sync saves them only after a new write.
  Outcome<void> save_what_is_left() {
    if (index_.segments().empty()) {
      // A segment whose removal was not synced could come back before the one that follows a gap.
      if (gaps_.empty()) return {};
      return files_.sync_directory().map_error([](std::error_code cause) {
        return file_error(ErrorKind::journal_write, "sync", "the directory", cause);
      });
    }
    const Segment& newest = index_.segments().back();
    DERAIL_ASSERT(last_record_at_ + last_record_.size() == newest.size);
    return files_.rewrite(newest.name, last_record_at_, last_record_)
        .and_then([&] { return files_.sync(newest.name); })
        .and_then([&] { return files_.sync_directory(); })
        .map_error([&](std::error_code cause) {
          return file_error(ErrorKind::journal_write, "sync", newest.name, cause);
        });
  }

  // Such a note is never read again, so it does no harm if its removal fails or is lost.
  void remove_pruned_gaps() {
    for (const Gap& gap : gaps_) {
      if (gap.last <= index_.oldest()) std::ignore = files_.remove(gap_name(gap));
    }
  }

  tl::unexpected<Error> out_of_place(std::string_view file) const {
    return corrupt(file, 0, fmt::format("the records before it end at {}", index_.last().value));
  }

  Files& files_;
  JournalIndex index_;
  std::vector<std::pair<FileInfo, Cursor>> segments_;  ///< With the sequence in each name.
  std::vector<Gap> gaps_;                              ///< Those that have a file, in order.
  std::size_t gaps_passed_ = 0;
  std::optional<Gap> new_gap_;
  std::vector<FileInfo> cuts_;  ///< Each file with the size that it is to have.
  std::string last_record_;
  std::uint64_t last_record_at_ = 0;
};

}  // namespace

Outcome<JournalIndex> recover(const JournalConfig& config, Files& files, Extent promised) {
  return Recovery(config, files).run(promised);
}

Error file_error(ErrorKind kind, std::string_view action, std::string_view file,
                 std::error_code cause) {
  return {.kind = kind, .detail = fmt::format("cannot {} {}: {}", action, file, cause.message())};
}

FileResult<void> cut_durably(Files& files, std::string_view name, std::uint64_t size) {
  if (size == 0) return files.remove(name).and_then([&] { return files.sync_directory(); });
  return files.truncate(name, size).and_then([&] { return files.sync(name); });
}

}  // namespace derail::broker::internal
