#pragma once

#include <derail/laws/wire/subject.hpp>

#include <iosfwd>

namespace derail::laws::wire {

/// Answers each line of `input` with a line of `output`, until either ends. A malformed request
/// gets `{"err":"MalformedRequest","message":...}`; a blank line gets nothing. "expect" is
/// ignored, so a history will do as input.
void serve(Subject& subject, std::istream& input, std::ostream& output);

}  // namespace derail::laws::wire
