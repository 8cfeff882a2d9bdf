#pragma once

#include <derail/sim/case/case.hpp>

#include <string>

namespace derail::detail {

/// How a replay compares with its case: whether it fails as the case says, and which decisions it
/// never reached or could not take. Whole lines.
std::string case_outcome(const Case& found, const Replayed& result);

/// For a case that held as written: says that its law still breaks, and offers `moved` in its
/// place.
std::string moved_case_offer(const Case& moved);

}  // namespace derail::detail
