// Faulty fenced stores under sound hosts.

#include <derail/scenarios/failover/failover.hpp>
#include <derail/scenarios/failover/stores.hpp>

#include <memory>

namespace derail::scenarios::routing {
namespace {

// After JasperFx/marten/issues/3789.
DERAIL_BUG(failover, no_fence, world, "ownership is checked at promotion, and never by a write") {
  failover(world, {.guard = [](const Contents& contents, const Write& write) {
             Write unfenced = write;
             if (write.kind != Write::Kind::claim) unfenced.lease = contents.lease;
             return fence_and_position(contents, unfenced);
           }});
}

struct ChecksOnlyAtBegin : MemoryTable {
  using MemoryTable::MemoryTable;

  Answer commit(Answer begun, const Write& write) override {
    if (begun != Answer::done || MemoryTable::begin(write) != Answer::fenced) {
      return MemoryTable::commit(begun, write);
    }
    enact(write);
    return begun;
  }
};

DERAIL_BUG(failover, fence_checked_at_begin, world,
           "a transaction meets the fence as it begins, and commits although a claim overtook it") {
  failover(world, {.make_store = [](World& in, const StoreSetup& setup) {
             if (setup.options.on_disk) return sqlite_store(in, setup);
             return memory_store(in, setup, std::make_shared<ChecksOnlyAtBegin>(setup));
           }});
}

DERAIL_BUG(failover, lost_commits_unnoticed, world,
           "a store that has lost its last commits to damage passes for a younger one") {
  failover(world, {.make_store = [](World& in, StoreSetup setup) {
             setup.options.has_witness = false;
             return usual_store(in, setup);
           }});
}

}  // namespace
}  // namespace derail::scenarios::routing
