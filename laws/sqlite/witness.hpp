#pragma once

#include <derail/model/sqlite/database.hpp>
#include <derail/sim/world/stores/store.hpp>

#include <cstdint>
#include <memory>

namespace derail::laws {

/// What a witness remembers of one database file.
struct CommitCount {
  std::int64_t highest = 0;
};

/// Gives a witness, for sqlite::Options, that keeps its count in a store of the world.
std::shared_ptr<sqlite::Witness> witness_in(Store<CommitCount> store);

}  // namespace derail::laws
