#include <derail/model/sqlite/internal/checksums.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace derail::sqlite::internal {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Word>
Word word_at(Bytes bytes, std::size_t at) {
  Word word = 0;
  std::memcpy(&word, &bytes[at], sizeof word);
  return word;
}

// Each round is one-to-one, so a change within any eight bytes always changes the result.
std::array<unsigned char, trailer_size> trailer_for(Bytes page, std::uint32_t number) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  const std::size_t last = page.size() - trailer_size - sizeof(std::uint32_t);
  std::uint64_t sum = odd;
  const auto add = [&](std::uint64_t word) { sum = std::rotl((sum ^ word) * odd, 29); };
  for (std::size_t at = 0; at < last; at += sizeof sum) add(word_at<std::uint64_t>(page, at));
  add(word_at<std::uint32_t>(page, last));

  std::array<unsigned char, trailer_size> trailer{};
  std::memcpy(trailer.data(), &number, sizeof number);
  std::memcpy(&trailer[sizeof number], &sum, sizeof sum);
  return trailer;
}

// SQLite has summed a frame before its page is written, with zeros in the trailer. The words 1, -1
// and -1 cancel out in that sum, so the frame stays sound for any program that reads the log.
constexpr std::array<unsigned char, trailer_size> logged_trailer{
    1, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

// See "Checksum Algorithm" in SQLite's description of its file format.
template <class ReadWord>
bool has_frame_checksum(Bytes previous, Bytes frame, ReadWord read) {
  std::uint32_t first = big_endian_at(previous, 0), second = big_endian_at(previous, 4);
  for (const Bytes part : {frame.first(8), frame.subspan(frame_header_size)}) {
    for (std::size_t at = 0; at < part.size(); at += 8) {
      first += read(part, at) + second;
      second += read(part, at + 4) + first;
    }
  }
  constexpr std::size_t stored = frame_header_size - frame_checksum_size;
  return first == big_endian_at(frame, stored) && second == big_endian_at(frame, stored + 4);
}

}  // namespace

bool is_page_size(std::size_t size) { return size >= 512 && std::has_single_bit(size); }

std::uint32_t big_endian_at(Bytes bytes, std::size_t at) {
  return __builtin_bswap32(word_at<std::uint32_t>(bytes, at));
}

std::size_t page_size_in(Bytes first_page) {
  const std::size_t size = big_endian_at(first_page, 16) >> 16;
  return size == 1 ? 65536 : size;
}

std::size_t trailer_size_in(Bytes first_page) { return first_page[20]; }

void fill_trailer(Bytes page, std::uint32_t number) {
  std::ranges::copy(trailer_for(page, number), page.last(trailer_size).begin());
}

void mark_as_logged(Bytes page) {
  const Bytes trailer = page.last(trailer_size);
  if (std::ranges::all_of(trailer, [](unsigned char byte) { return byte == 0; })) {
    std::ranges::copy(logged_trailer, trailer.begin());
  }
}

bool check_and_clear_trailer(Bytes page, std::uint32_t number) {
  const Bytes trailer = page.last(trailer_size);
  const bool is_sound = std::ranges::equal(trailer, logged_trailer) ||
                        std::ranges::equal(trailer, trailer_for(page, number));
  std::ranges::fill(trailer, 0);
  return is_sound;
}

// A log has the byte order of the machine that began it. A hole is a frame of page 0.
bool is_sound_frame(Bytes previous, Bytes frame) {
  const auto little_endian = [](Bytes bytes, std::size_t at) {
    return word_at<std::uint32_t>(bytes, at);
  };
  return big_endian_at(frame, 0) != 0 && (has_frame_checksum(previous, frame, little_endian) ||
                                          has_frame_checksum(previous, frame, big_endian_at));
}

}  // namespace derail::sqlite::internal
