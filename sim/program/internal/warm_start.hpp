#pragma once

#include <derail/sim/program/internal/programs.hpp>

#include <memory>

// A scripted client spends most of a run's CPU time on loading its interpreter and its modules.
// That is done once, in a world of its own that has no seed, and every run begins with a copy of
// the result. So a run is the same whether or not the copy was there before it.
namespace derail::detail {

/// Gives the program as it is before it first touches anything outside itself, or null if it gets
/// there too soon for a copy to pay. It must be called outside any node.
std::shared_ptr<kernel::Snapshot> warm_start_of(Programs& programs, const ProgramNode& program);

}  // namespace derail::detail
