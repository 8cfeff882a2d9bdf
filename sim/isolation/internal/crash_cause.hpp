#pragma once

#include <string>
#include <string_view>

// A cause tells one failure from another. It must not change with the seed, or when lines of code
// move, so it holds no line number, address or value.
namespace derail::detail {

/// `function` called abort, or a library did for it, and `message` is what its step had written to
/// standard error. Either may be empty.
std::string abort_cause(std::string_view function, std::string_view message);

/// `function` met a trap, and `output` is the end of all that the process printed. GoogleTest ends
/// a run in this way when one of its checks fails there.
std::string trap_cause(std::string_view function, std::string_view output);

/// Gives GoogleTest's last report of a failed check, or nothing.
std::string_view failed_check(std::string_view output);

}  // namespace derail::detail
