#pragma once

#include <derail/sim/campaign/results.hpp>

#include <string>

// Numbers as a person reads them at a glance.
namespace derail::cli {

/// "950", "12.4k", "3.10M".
std::string rough(double number);

/// "340ms", "5.0s", "12m 5s", "8h 0m", "3.2 days", "1.4 years".
std::string rough(campaign::Seconds time);

}  // namespace derail::cli
