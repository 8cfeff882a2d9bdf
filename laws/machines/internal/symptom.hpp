#pragma once

#include <derail/laws/wire/subject.hpp>

#include <compare>
#include <string>

namespace derail::laws::machines {

/// A symptom says how a reply is wrong, in words that leave out the values of one case. Shrinking
/// keeps it.
struct Symptom {
  /// Names the request, as in "poll" or "inspect metrics".
  std::string op;
  /// Names the difference, as in "too few events" or "ok instead of CursorExpired".
  std::string difference;
  /// If the outcomes differ, these are the two, each "ok" or the name of an error.
  std::string due, given;

  friend auto operator<=>(const Symptom&, const Symptom&) = default;
};

/// `got` must differ from `expected`, and may be any JSON object.
Symptom symptom_of(const wire::Json& request, const wire::Json& expected, const wire::Json& got);

}  // namespace derail::laws::machines
