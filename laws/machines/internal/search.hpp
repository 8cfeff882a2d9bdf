#pragma once

#include <derail/laws/machines/check.hpp>
#include <derail/laws/machines/internal/runner.hpp>

namespace derail::laws::machines {

/// Runs cases until the options' limits are reached, and gives a shrunk history for each cause.
CheckResult search(Component component, Runner& runner, const CheckOptions& options);

}  // namespace derail::laws::machines
