#pragma once

// Everything that a scenario needs.

#include <derail/sim/program/program.hpp>
#include <derail/sim/source/simulate.hpp>
#include <derail/sim/world/libc/node_heap.hpp>
#include <derail/sim/world/nodes/sync.hpp>
#include <derail/sim/world/scenario.hpp>
#include <derail/sim/world/values/generator.hpp>
#include <derail/sim/world/world.hpp>
