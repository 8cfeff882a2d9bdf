#include <derail/assert.hpp>
#include <derail/scenarios/broadcast/outbox_file.hpp>
#include <derail/sim/engine/hash.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

namespace derail::scenarios {
namespace {

/// A record is these words, then a count for each station, and then the checksum.
enum RecordWord : std::size_t {
  event_number,
  stamp_physical,
  stamp_logical,
  epoch_generation,
  epoch_station,
  epoch_counter,
  first_count,
};

std::uint64_t record_checksum(std::span<const std::uint64_t> words) {
  return std::accumulate(words.begin(), words.end() - 1, std::uint64_t{1}, combine);
}

}  // namespace

void OutboxFile::create(Postings postings) const {
  std::string bytes;
  for (const Posting* posting : postings) bytes += encode(*posting);
  disk_.put(path, bytes);
}

std::optional<std::vector<Posting>> OutboxFile::load(std::size_t count) {
  auto postings = read(count);
  if (!postings) {
    if (postings.error() == std::errc::no_such_file_or_directory) {
      disk_.stop_loudly("the outbox is gone");
    }
    disk_.report_error("the outbox cannot be read: " + postings.error().message());
    return std::nullopt;
  }
  if (postings->size() < count) {
    disk_.stop_loudly(fmt::format("record {} of the outbox is damaged", postings->size() + 1));
  }
  return std::move(*postings);
}

// A sync that fails may drop the write, so a retry writes the record again.
bool OutboxFile::write(std::size_t place, const Posting& posting) {
  DERAIL_ASSERT(file_);
  return file_->write(place * record_size(), encode(posting)) && file_->sync();
}

DiskResult<std::vector<Posting>> OutboxFile::read(std::size_t count) {
  const auto opened = disk_.open(path);
  if (!opened) return tl::unexpected(opened.error());
  file_ = *opened;
  const auto bytes = file_->read(0, count * record_size());
  if (!bytes) return tl::unexpected(bytes.error());

  std::vector<Posting> postings;
  for (std::string_view rest = *bytes; rest.size() >= record_size();
       rest.remove_prefix(record_size())) {
    std::optional<Posting> posting = decode(rest.substr(0, record_size()));
    if (!posting) break;
    postings.push_back(std::move(*posting));
  }
  return postings;
}

std::size_t OutboxFile::record_size() const {
  return (first_count + stations_ + 1) * sizeof(std::uint64_t);
}

std::string OutboxFile::encode(const Posting& posting) const {
  std::vector<std::uint64_t> words(first_count + stations_ + 1);
  words[event_number] = posting.id.number;
  words[stamp_physical] = posting.stamp.physical;
  words[stamp_logical] = posting.stamp.logical;
  words[epoch_generation] = posting.epoch.generation;
  words[epoch_station] = static_cast<std::uint64_t>(posting.epoch.station);
  words[epoch_counter] = posting.epoch.counter;
  for (const auto [station, count] : posting.knowledge) {
    words[first_count + static_cast<std::size_t>(station) - 1] = count;
  }
  words.back() = record_checksum(words);
  std::string record(record_size(), '\0');
  std::memcpy(record.data(), words.data(), record.size());
  return record;
}

std::optional<Posting> OutboxFile::decode(std::string_view record) const {
  std::vector<std::uint64_t> words(first_count + stations_ + 1);
  std::memcpy(words.data(), record.data(), record.size());
  if (words.back() != record_checksum(words)) return std::nullopt;
  Posting posting{
      .id = {station_, words[event_number]},
      .stamp = {words[stamp_physical], static_cast<std::uint16_t>(words[stamp_logical]), 0,
                station_},
      .epoch = {words[epoch_generation], static_cast<gate::StationId>(words[epoch_station]),
                words[epoch_counter]}};
  for (std::size_t index = 0; index < stations_; ++index) {
    posting.knowledge.raise(static_cast<gate::StationId>(index + 1), words[first_count + index]);
  }
  return posting;
}

}  // namespace derail::scenarios
