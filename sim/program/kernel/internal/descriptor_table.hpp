#pragma once

#include <derail/sim/program/kernel/internal/open_file.hpp>

#include <vector>

namespace derail::kernel {

/// The descriptors of one process.
class DescriptorTable {
 public:
  struct Entry {
    OpenFilePtr file;  ///< It is null if the number is free.
    bool close_on_exec = false;
  };

  explicit DescriptorTable(Process& owner) : owner_(owner) {}

  /// Gives null if the number is not open.
  [[nodiscard]] OpenFilePtr find(int number) const;
  /// Throws EBADF if the number is not open.
  Entry& at(int number);
  /// They are indexed by number.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  /// Every number is below this.
  [[nodiscard]] int limit() const;
  /// Gives the lowest free number from `least` on. Throws EMFILE if there is none.
  int lowest_free(int least = 0);
  /// Gives the file that number.
  int add(OpenFilePtr file, bool close_on_exec, int least = 0);
  /// Gives the file that number, and closes what had it. Throws EBADF past the process's limit.
  void put(int number, OpenFilePtr file, bool close_on_exec);
  /// Gives false if the number was not open.
  bool close(int number);

  void inherit(const DescriptorTable& parent) { entries_ = parent.entries_; }
  void close_for_exec();
  void close_all();

 private:
  Process& owner_;
  std::vector<Entry> entries_;
  int first_free_ = 0;  ///< No lower number is free.
};

}  // namespace derail::kernel
