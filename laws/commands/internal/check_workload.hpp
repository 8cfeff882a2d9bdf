#pragma once

#include <derail/laws/commands/internal/check_component.hpp>

#include <iosfwd>

namespace derail::laws {

/// Judges a recording by the laws of the workload that the arguments name, and prints the report.
cli::ExitStatus check_workload(const CheckArguments& arguments, std::istream& recording);

}  // namespace derail::laws
