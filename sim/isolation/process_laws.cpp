#include <derail/sim/engine/text.hpp>
#include <derail/sim/isolation/process_laws.hpp>

namespace derail {

bool names_cause(std::string_view written, std::string_view law, std::string_view cause) {
  const std::string start = normalized(written);
  const std::string whole = normalized(cause);
  if (start == whole) return true;
  if (normalized(law) != no_crash_law) return false;
  // The kernel knows an overflow only as this signal.
  if (whole == stack_overflow_cause) return start == "segmentation fault";
  return whole.starts_with(start + " in ") || whole.starts_with(start + ": ");
}

}  // namespace derail
