#include <derail/sim/program/kernel/internal/process.hpp>

#include <algorithm>
#include <utility>

namespace derail::kernel {

OpenFilePtr DescriptorTable::find(int number) const {
  return number >= 0 && std::cmp_less(number, entries_.size()) ? entries_[number].file : nullptr;
}

DescriptorTable::Entry& DescriptorTable::at(int number) {
  if (find(number) == nullptr) throw CallError{EBADF};
  return entries_[number];
}

int DescriptorTable::limit() const {
  return static_cast<int>(owner_.limits[RLIMIT_NOFILE].rlim_cur);
}

int DescriptorTable::lowest_free(int least) {
  while (find(first_free_) != nullptr) ++first_free_;
  int number = std::max(least, first_free_);
  while (find(number) != nullptr) ++number;
  if (number >= limit()) throw CallError{EMFILE};
  return number;
}

int DescriptorTable::add(OpenFilePtr file, bool close_on_exec, int least) {
  const int number = lowest_free(least);
  put(number, std::move(file), close_on_exec);
  return number;
}

void DescriptorTable::put(int number, OpenFilePtr file, bool close_on_exec) {
  if (number < 0 || number >= limit()) throw CallError{EBADF};
  close(number);
  if (std::cmp_greater_equal(number, entries_.size())) entries_.resize(number + 1);
  entries_[number] = {std::move(file), close_on_exec};
}

bool DescriptorTable::close(int number) {
  const OpenFilePtr file = find(number);
  if (file == nullptr) return false;
  entries_[number] = {};
  first_free_ = std::min(first_free_, number);
  file->closed_by(owner_);
  return true;
}

void DescriptorTable::close_for_exec() {
  for (int number = 0; std::cmp_less(number, entries_.size()); ++number) {
    if (entries_[number].close_on_exec) close(number);
  }
}

void DescriptorTable::close_all() {
  for (int number = 0; std::cmp_less(number, entries_.size()); ++number) close(number);
}

}  // namespace derail::kernel
