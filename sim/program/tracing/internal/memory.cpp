#include <derail/sim/program/tracing/internal/memory.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <climits>
#include <fstream>

namespace derail::kernel {
namespace {

constexpr std::size_t largest_transfer = 0x7ffff000;

iovec remote(Pointer start, std::size_t size) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is the guest's address, and never followed here
  return {reinterpret_cast<void*>(start.address), size};
}

// A line reads like "7f00-7f20 r-xp 00001000 fe:01 1234     /usr/lib/libc.so.6".
Mapping mapping_in(std::string_view line) {
  const auto word = [&](char end) {
    const std::string_view taken = line.substr(0, line.find(end));
    line.remove_prefix(std::min(line.find_first_not_of(end, taken.size()), line.size()));
    return taken;
  };
  const auto number = [&](char end, int base = 16) {
    const std::string_view digits = word(end);
    std::uint64_t value = 0;
    std::from_chars(digits.begin(), digits.end(), value, base);
    return value;
  };
  Mapping mapping{{number('-')}, {number(' ')}, std::string(word(' ')), number(' ')};
  mapping.device = number(':') << 32;
  mapping.device |= number(' ');
  mapping.inode = number(' ', 10);
  mapping.name = line;
  return mapping;
}

}  // namespace

std::size_t Memory::read_some(Pointer from, void* into, std::size_t size) const {
  const iovec here{into, size};
  const iovec there = remote(from, size);
  return std::max<ssize_t>(process_vm_readv(pid_, &here, 1, &there, 1, 0), 0);
}

void Memory::read(Pointer from, void* into, std::size_t size) const {
  if (size > 0 && read_some(from, into, size) != size) throw CallError{EFAULT};
}

std::size_t Memory::write_some(Pointer to, const void* from, std::size_t size) const {
  const iovec here{const_cast<void*>(from), size};
  const iovec there = remote(to, size);
  return std::max<ssize_t>(process_vm_writev(pid_, &here, 1, &there, 1, 0), 0);
}

void Memory::write(Pointer to, const void* from, std::size_t size) const {
  if (size > 0 && write_some(to, from, size) != size) throw CallError{EFAULT};
}

std::string Memory::read_bytes(Pointer from, std::size_t size) const {
  std::string bytes(size, '\0');
  read(from, bytes.data(), size);
  return bytes;
}

std::string Memory::read_text(Pointer from, std::size_t limit, int too_long) const {
  std::string text;
  while (text.size() < limit) {
    const std::size_t known = text.size();
    text.resize(std::min(limit, std::max<std::size_t>(256, 4 * known)));
    text.resize(known + read_some(from + known, &text[known], text.size() - known));
    if (text.size() == known) throw CallError{EFAULT};
    if (const std::size_t end = text.find('\0', known); end != std::string::npos) {
      text.resize(end);
      return text;
    }
  }
  throw CallError{too_long};
}

std::vector<Mapping> Memory::map() const {
  std::vector<Mapping> mappings;
  std::ifstream file(fmt::format("/proc/{}/maps", pid_));
  for (std::string line; std::getline(file, line);) mappings.push_back(mapping_in(line));
  return mappings;
}

Buffers::Buffers(const Memory& memory, Pointer start, std::size_t size)
    : memory_(&memory), size_(std::min(size, largest_transfer)) {
  stretches_.push_back({start, size_});
}

Buffers Buffers::from_vector(const Memory& memory, Pointer vector, std::size_t count) {
  if (count > IOV_MAX) throw CallError{EINVAL};
  Buffers buffers(memory, {}, 0);
  buffers.stretches_ = memory.read_array<Stretch>(vector, count);
  for (Stretch& stretch : buffers.stretches_) {
    if (stretch.size > SSIZE_MAX) throw CallError{EINVAL};
    stretch.size = std::min(stretch.size, largest_transfer - buffers.size_);
    buffers.size_ += stretch.size;
  }
  return buffers;
}

// Calls `visit(address, bytes before it, size)` for each part of the range that lies in one piece.
template <class Visit>
void Buffers::each_stretch(std::size_t offset, std::size_t size, Visit visit) const {
  std::size_t done = 0;
  for (const Stretch& stretch : stretches_) {
    const std::size_t skipped = std::min(offset, stretch.size);
    const std::size_t taken = std::min(stretch.size - skipped, size - done);
    visit(stretch.start + skipped, done, taken);
    offset -= skipped;
    done += taken;
  }
}

std::string Buffers::gather(std::size_t offset, std::size_t most) const {
  if (own_ != nullptr) return own_->substr(offset, most);
  std::string bytes(std::min(size_ - offset, most), '\0');
  each_stretch(offset, bytes.size(), [&](Pointer from, std::size_t done, std::size_t size) {
    memory_->read(from, bytes.data() + done, size);
  });
  return bytes;
}

std::size_t Buffers::scatter(std::string_view bytes, std::size_t offset) const {
  bytes = bytes.substr(0, size_ - offset);
  if (own_ != nullptr) own_->replace(offset, bytes.size(), bytes);
  each_stretch(offset, bytes.size(), [&](Pointer to, std::size_t done, std::size_t size) {
    memory_->write(to, bytes.data() + done, size);
  });
  return bytes.size();
}

}  // namespace derail::kernel
