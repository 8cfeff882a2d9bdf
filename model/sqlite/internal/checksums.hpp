#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// How a damaged page of a database, or of its write-ahead log, is told from a sound one.
namespace derail::sqlite::internal {

using Bytes = std::span<unsigned char>;

/// Each page of a database ends in a trailer of this size, which SQLite leaves alone. It holds the
/// page's number and a checksum. The size has two bits set, so that no flipped bit in the file's
/// header makes it zero, which is how a file without checksums is known.
inline constexpr std::size_t trailer_size = 12;

// These are part of SQLite's file format.
inline constexpr std::size_t log_header_size = 32;
inline constexpr std::size_t frame_header_size = 24;
inline constexpr std::size_t frame_checksum_size = 8;

[[nodiscard]] bool is_page_size(std::size_t size);
[[nodiscard]] std::uint32_t big_endian_at(Bytes bytes, std::size_t at);
/// These read the header at the start of a database's first page.
[[nodiscard]] std::size_t page_size_in(Bytes first_page);
[[nodiscard]] std::size_t trailer_size_in(Bytes first_page);

void fill_trailer(Bytes page, std::uint32_t number);
/// Gives a page in the log a fixed trailer, which another program that checkpoints the log copies
/// as it is. An empty one would not do: a file that is cut inside a page and then grows has one
/// too.
void mark_as_logged(Bytes page);
/// Tells whether the page has its checksum or that mark, and zeroes its trailer.
[[nodiscard]] bool check_and_clear_trailer(Bytes page, std::uint32_t number);

/// Tells whether a frame of the log, which is a header and a page, has the checksum that SQLite
/// gave it. That goes on from `previous`, the checksum of the frame before.
[[nodiscard]] bool is_sound_frame(Bytes previous, Bytes frame);

}  // namespace derail::sqlite::internal
