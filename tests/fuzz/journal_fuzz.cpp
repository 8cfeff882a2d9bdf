// Opens a journal on arbitrary files. It must refuse them untouched, or else serve them whole,
// take another event and open again to the same events.

#include <derail/model/broker/internal/hash.hpp>
#include <derail/model/broker/internal/journal_format.hpp>
#include <derail/model/broker/internal/packed.hpp>

#include "model/broker/support.hpp"

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

namespace derail::broker::test {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

/// Makes a record's checksums right, which the fuzzer could never guess.
void seal(std::string& record) {
  const auto sum = [](std::string_view bytes) {
    return static_cast<std::uint32_t>(internal::hash(bytes));
  };
  const std::string_view bytes = record;
  internal::store(&record[12], sum(bytes.substr(internal::header_size)));
  internal::store(&record[0], sum(bytes.substr(4, internal::header_size - 4)));
}

std::string make_record(FuzzedDataProvider& input, Cursor sequence) {
  const std::string text = input.ConsumeRandomLengthString(5000);
  const Event body = event(text, input.ConsumeBool() ? created : shipped);
  internal::Record record{sequence, {}, internal::EventView(body)};
  if (input.ConsumeBool()) record.body = internal::Revocation{{sequence.value - text.size()}};
  std::string bytes;
  internal::encode(record, bytes);
  while (input.ConsumeBool()) {
    const auto at = input.ConsumeIntegralInRange<std::size_t>(0, bytes.size() - 1);
    bytes[at] = input.ConsumeIntegral<char>();
  }
  if (input.ConsumeBool()) seal(bytes);
  return bytes;
}

MemoryFiles::Contents make_files(FuzzedDataProvider& input) {
  MemoryFiles::Contents files;
  Cursor next{1};
  std::string name = internal::segment_name(next);
  while (input.remaining_bytes() > 0) {
    switch (input.ConsumeIntegralInRange(0, 7)) {
      case 0: next.value = input.ConsumeIntegral<std::uint64_t>(); [[fallthrough]];
      case 1: name = internal::segment_name(next); break;
      case 2: files[name] += input.ConsumeRandomLengthString(); break;
      case 3: {
        std::string& bytes = files[name];
        bytes.resize(input.ConsumeIntegralInRange<std::size_t>(0, bytes.size()));
        break;
      }
      default: files[name] += make_record(input, {next.value++});
    }
  }
  return files;
}

void check(const MemoryFiles::Contents& contents) {
  Site site;
  site.files.contents() = contents;
  const auto open = [&] { return open_journal({.keep_age = 1s}, site.files, site.clock()); };
  const auto opened = open();
  if (!opened) {
    const ErrorKind kind = opened.error().kind;
    require(kind == ErrorKind::corrupt || kind == ErrorKind::newer_format);
    require(site.files.contents() == contents);
    return;
  }

  Journal& journal = **opened;
  Cursor reached = journal.oldest();
  std::optional<Cursor> first_created;
  for (const Delivery& each : must(journal.replay(reached, all_rows, {})).events) {
    require(each.cursor > reached && each.cursor <= journal.last());
    require(must(journal.replay(reached, 1, {})).events.at(0).event == each.event);
    require(Event(each.event.envelope()).envelope() == each.event.envelope());
    if (!first_created && each.event.type() == created) first_created = each.cursor;
    reached = each.cursor;
  }
  require(must(journal.first_of(created)) == first_created);
  require(journal.last().value == UINT64_MAX || journal.append(event("next")));
  must(journal.prune());
  require(replay_all(*must(open())) == replay_all(journal));
}

}  // namespace
}  // namespace derail::broker::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  derail::broker::test::check(derail::broker::test::make_files(input));
  return 0;
}
