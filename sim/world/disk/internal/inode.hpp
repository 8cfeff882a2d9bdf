#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// A file's bytes, and how to undo those that are not synced.
namespace derail::detail {

/// A write or a truncation that a power cut could still undo.
struct DataChange {
  enum class State : std::uint8_t {
    unsynced,
    dropped,  ///< Its sync failed, and no other will save it.
    synced,   ///< Listed only because it follows a dropped one.
  };

  std::size_t offset = 0;  ///< For a truncation, the new size.
  std::size_t length = 0;  ///< Zero for a truncation.
  std::size_t old_size = 0;
  std::string bytes;  ///< What it replaced; from Inode::roll_back, what it wrote.
  State state = State::unsynced;
};

struct Inode;
using InodePtr = std::shared_ptr<Inode>;

/// A file or a directory.
struct Inode {
  void write(std::size_t offset, std::string_view bytes);
  void truncate(std::size_t size);
  void sync();
  void drop_unsynced();
  /// Makes the oldest changes durable.
  void write_back(std::size_t count);
  /// Undoes every listed change, and gives them oldest first.
  std::vector<DataChange> roll_back();
  /// Writes with no way back.
  void overwrite(std::size_t offset, std::string_view bytes);
  /// Does again what roll_back undid.
  void redo(const DataChange& change);
  [[nodiscard]] std::string_view slice(std::uint64_t offset, std::size_t size) const;

  bool is_directory = false;
  std::string path;  ///< As it was last named, for the trace.
  std::string data;
  std::vector<DataChange> changes;
  std::map<std::string, InodePtr, std::less<>> entries;
  std::size_t bytes_of_changes = 0;
};

}  // namespace derail::detail
