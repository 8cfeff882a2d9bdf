#include <derail/model/sqlite/internal/checked_files.hpp>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

namespace derail::sqlite::internal {
namespace {

// No exception may cross SQLite's frames.
bool try_resize(std::vector<unsigned char>& buffer, std::size_t size) try {
  buffer.resize(size);
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

int read_bytes(sqlite3_file& file, Bytes into, sqlite3_int64 offset) {
  // SQLite's largest page is the most that a VFS must take in one call.
  constexpr std::size_t most = 65536;
  int code = SQLITE_OK;
  for (std::size_t at = 0; code == SQLITE_OK && at < into.size(); at += most) {
    code =
        file.pMethods->xRead(&file, &into[at], static_cast<int>(std::min(most, into.size() - at)),
                             offset + static_cast<sqlite3_int64>(at));
  }
  return code;
}

int write_bytes(sqlite3_file& file, Bytes bytes, sqlite3_int64 offset) {
  return file.pMethods->xWrite(&file, bytes.data(), static_cast<int>(bytes.size()), offset);
}

std::uint32_t page_number_at(sqlite3_int64 offset, std::size_t page_size) {
  return static_cast<std::uint32_t>(1 + offset / page_size);
}

}  // namespace

// SQLite sees the first page before any other, in the log if that has it.
void CheckedFiles::learn_from(Bytes first_page) {
  checked_page_size_ = trailer_size_in(first_page) == trailer_size ? first_page.size() : 0;
}

int CheckedFiles::read_database(sqlite3_file& file, Bytes into, sqlite3_int64 offset) {
  const int code = read_bytes(file, into, offset);
  if ((code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ) || !is_page_size(into.size())) {
    return code;
  }
  if (offset == 0) {
    // SQLite reads it again once it knows the size, unless the file is empty or no database.
    if (page_size_in(into) != into.size()) return code;
    learn_from(into);
    if (trailer_size_in(into) == 0) return code;
  } else if (into.size() != checked_page_size_) {
    return code;
  }
  const bool is_sound =
      code == SQLITE_OK && check_and_clear_trailer(into, page_number_at(offset, into.size()));
  return is_sound ? SQLITE_OK : SQLITE_IOERR_DATA;
}

int CheckedFiles::write_database(sqlite3_file& file, const void* bytes, int size,
                                 sqlite3_int64 offset) {
  if (!is_page_size(size)) return file.pMethods->xWrite(&file, bytes, size, offset);
  std::vector<unsigned char>& page = offset == 0 && holds_first_page_back_ ? first_page_ : buffer_;
  if (!try_resize(page, size)) return SQLITE_IOERR_NOMEM;
  std::memcpy(page.data(), bytes, size);
  if (offset == 0) learn_from(page);
  if (page.size() == checked_page_size_) fill_trailer(page, page_number_at(offset, size));
  return &page == &first_page_ ? SQLITE_OK : write_bytes(file, page, offset);
}

void CheckedFiles::save_first_page_last() {
  holds_first_page_back_ = true;
  first_page_.clear();
}

int CheckedFiles::sync_database(sqlite3_file& file, int flags) {
  holds_first_page_back_ = false;
  int code = file.pMethods->xSync(&file, flags);
  if (first_page_.empty()) return code;
  if (code == SQLITE_OK) code = write_bytes(file, first_page_, 0);
  first_page_.clear();
  return code == SQLITE_OK ? file.pMethods->xSync(&file, flags) : code;
}

// One read takes in the page, its frame's header, and the checksum of the frame before.
int CheckedFiles::read_log(sqlite3_file& file, Bytes into, sqlite3_int64 offset) {
  constexpr sqlite3_int64 first_page_at = log_header_size + frame_header_size;
  const std::size_t frame_size = frame_header_size + into.size();
  if (!is_page_size(into.size()) || offset < first_page_at ||
      (offset - first_page_at) % frame_size != 0 || has_stale_frames_) {
    return file.pMethods->xRead(&file, into.data(), static_cast<int>(into.size()), offset);
  }
  const std::size_t before =
      frame_checksum_size + (offset == first_page_at ? 0 : into.size()) + frame_header_size;
  if (!try_resize(buffer_, before + into.size())) return SQLITE_IOERR_NOMEM;
  const int code = read_bytes(file, buffer_, offset - static_cast<sqlite3_int64>(before));
  if (code != SQLITE_OK) return code == SQLITE_IOERR_SHORT_READ ? SQLITE_IOERR_DATA : code;

  const Bytes frame = Bytes(buffer_).last(frame_size);
  if (!is_sound_frame(Bytes(buffer_).first(frame_checksum_size), frame)) return SQLITE_IOERR_DATA;
  std::ranges::copy(frame.last(into.size()), into.begin());
  if (big_endian_at(frame, 0) == 1) learn_from(into);
  return SQLITE_OK;
}

int CheckedFiles::write_log(sqlite3_file& file, const void* bytes, int size, sqlite3_int64 offset) {
  if (size == frame_header_size) {
    end_of_frame_header_ = offset + size;
    // Only the last frame of a commit gives the size of the database.
    std::uint32_t pages = 0;
    std::memcpy(&pages, static_cast<const unsigned char*>(bytes) + sizeof pages, sizeof pages);
    if (pages != 0) has_stale_frames_ = false;
  } else if (is_page_size(size) && std::exchange(end_of_frame_header_, 0) != offset) {
    has_stale_frames_ = true;
  }
  if (checked_page_size_ == 0 || std::cmp_not_equal(size, checked_page_size_)) {
    return file.pMethods->xWrite(&file, bytes, size, offset);
  }
  if (!try_resize(buffer_, size)) return SQLITE_IOERR_NOMEM;
  std::memcpy(buffer_.data(), bytes, size);
  mark_as_logged(buffer_);
  return write_bytes(file, buffer_, offset);
}

}  // namespace derail::sqlite::internal
