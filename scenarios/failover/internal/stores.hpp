#pragma once

#include <derail/scenarios/failover/internal/ledger.hpp>

namespace derail::scenarios::routing {

/// What both kinds of store are made from. They tell the ledger of each write that takes effect.
struct StoreSetup {
  Contents empty;
  Guard guard;
  Kept<Ledger> ledger;
};

Connector memory_store(World& world, std::string_view name, const StoreSetup& setup);

/// One SQLite file that every host opens.
Connector sqlite_store(Disk disk, const StoreSetup& setup);

}  // namespace derail::scenarios::routing
