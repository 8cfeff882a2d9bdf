#pragma once

#include <derail/laws/wire/subject.hpp>

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

namespace derail::laws::wire {

/// Describes a line of a history whose reply is wrong. The three texts are JSON.
struct Difference {
  std::uint64_t line = 0;  ///< Lines count from 1, blank ones included.
  std::string request;
  std::string expected;
  std::string got;
};

struct HistoryTotals {
  std::uint64_t requests = 0;
  std::uint64_t cases = 0;
  std::uint64_t wrong_cases = 0;
};

/// Compares each reply in `history` with that of `judge`, and reports the first wrong line of each
/// case as it is found. Only one line is held at a time. Throws InputError, with `name` and the
/// line, if the history is malformed.
HistoryTotals judge_history(std::istream& history, std::string_view name, Subject& judge,
                            const std::function<void(const Difference&)>& report);

}  // namespace derail::laws::wire
