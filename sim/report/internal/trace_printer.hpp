#pragma once

#include <derail/sim/world/trace/trace.hpp>

#include <cstdio>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace derail::detail {

/// Writes steps as they are taken, so that they are there even if the process then dies.
class TracePrinter {
 public:
  /// Either stream may be null. With `nodes`, only the steps that involve one of them are written.
  TracePrinter(std::FILE* text, std::FILE* json_lines, std::span<const std::string> nodes);

  /// Throws nothing: it runs inside the code under test.
  void print(const Step& step);

  /// Once the run is over. Throws std::system_error if a write failed, and InputError if one of
  /// `nodes` took no part.
  void check() const;

 private:
  bool wants(const Step& step);
  void write(std::FILE* stream, const std::string& line);

  std::FILE* text_;
  std::FILE* json_lines_;
  std::vector<std::string> wanted_;
  std::set<std::string> seen_;
  int error_ = 0;
};

}  // namespace derail::detail
