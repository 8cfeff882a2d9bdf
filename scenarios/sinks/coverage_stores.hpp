#pragma once

#include <derail/model/coverage/store.hpp>
#include <derail/sim/world/world.hpp>

#include <memory>
#include <string_view>

namespace derail::scenarios::sinking {

using CoveragePointer = std::shared_ptr<coverage::CoverageStore>;

CoveragePointer shipped_memory_coverage();

/// Opens the file on the running node's disk. Null if that failed.
CoveragePointer shipped_sqlite_coverage();

/// Makes `store` a service of the world: it survives crashes, and its calls take time and can fail.
CoveragePointer as_service(World& world, std::string_view name, CoveragePointer store);

}  // namespace derail::scenarios::sinking
