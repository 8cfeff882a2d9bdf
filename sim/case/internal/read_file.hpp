#pragma once

#include <derail/sim/engine/input_error.hpp>

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>

namespace derail::detail {

/// A file that a user named. Throws InputError if it cannot be read, or has more than `most` bytes.
inline std::string read_file(const std::string& path, std::size_t most) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> block;
  while (file) {
    file.read(block.data(), block.size());
    text.append(block.data(), file.gcount());
    if (text.size() > most) {
      throw InputError(fmt::format("{}: a file may have at most {} MiB", path, most >> 20));
    }
  }
  if (!file.eof()) throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  return text;
}

}  // namespace derail::detail
