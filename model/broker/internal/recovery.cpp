#include <derail/model/broker/internal/recovery.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace derail::broker::internal {
namespace {

auto corrupt(std::string_view file, std::uint64_t offset, std::string_view cause) {
  return fail(Error{.kind = ErrorKind::corrupt,
                    .detail = fmt::format("{} at byte {}: {}", file, offset, cause)});
}

/// Indexes one file, and tells how many of its bytes are whole records.
Outcome<std::uint64_t> scan(Files& files, const FileInfo& file, bool is_newest,
                            JournalIndex& index) {
  const auto content = files.read(file.name, 0, file.size);
  if (!content)
    return fail(file_error(ErrorKind::journal_read, "read", file.name, content.error()));
  if (content->size() != file.size) {
    return fail(file_error(ErrorKind::journal_read, "read all of", file.name,
                           std::make_error_code(std::errc::io_error)));
  }

  const Cursor named = *first_sequence_in(file.name);
  const Cursor due{index.last().value + 1};
  std::string_view rest = *content;
  std::uint64_t offset = 0;
  for (Cursor expected = named; !rest.empty(); ++expected.value) {
    const auto record = take_record(rest);
    if (!record && record.error() == Flaw::newer_format) {
      return fail(Error{.kind = ErrorKind::newer_format,
                        .detail = fmt::format("{} is in a format newer than version {}, the latest "
                                              "that this program reads",
                                              file.name, format_version)});
    }
    if (!record) {
      if (record.error() == Flaw::unreadable && is_newest && is_last_write(rest, expected)) break;
      return corrupt(file.name, offset, fmt::format("record {} is damaged", expected.value));
    }
    if (record->sequence != expected) {
      return corrupt(
          file.name, offset,
          fmt::format("record {} stands where {} belongs", record->sequence.value, expected.value));
    }
    if (offset == 0) index.start_segment(file.name);
    const std::uint64_t end = file.size - rest.size();
    index.add(*record, end - offset);
    offset = end;
  }

  // Pruning lets the oldest segment start anywhere. But it never takes the last record, so a
  // newest segment with none still shows how far the journal had come.
  const bool out_of_place =
      offset > 0 ? index.segments().size() > 1 && named != due : is_newest && named > due;
  if (out_of_place) {
    return corrupt(file.name, 0, fmt::format("the records before it end at {}", due.value - 1));
  }
  return offset;
}

}  // namespace

Outcome<JournalIndex> recover(Files& files) {
  auto listed = files.list();
  if (!listed) {
    return fail(file_error(ErrorKind::journal_read, "list", "the segments", listed.error()));
  }
  std::erase_if(*listed, [](const FileInfo& file) { return !first_sequence_in(file.name); });
  std::ranges::sort(*listed, {}, &FileInfo::name);

  JournalIndex index;
  std::vector<FileInfo> cuts;
  for (const FileInfo& file : *listed) {
    const auto sound = scan(files, file, &file == &listed->back(), index);
    if (!sound) return fail(sound.error());
    if (*sound == 0 || *sound < file.size) cuts.push_back({file.name, *sound});
  }
  for (const FileInfo& cut : cuts) {
    if (const auto done = cut_durably(files, cut.name, cut.size); !done) {
      return fail(file_error(ErrorKind::journal_write, "cut back", cut.name, done.error()));
    }
  }

  // A killed process leaves whole records that were never synced. They are about to be served
  // and built upon, so a later power cut must not take them.
  if (!index.segments().empty()) {
    const std::string& newest = index.segments().back().name;
    const auto synced = files.sync(newest).and_then([&] { return files.sync_directory(); });
    if (!synced) return fail(file_error(ErrorKind::journal_write, "sync", newest, synced.error()));
  }
  return index;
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
