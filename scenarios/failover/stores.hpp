#pragma once

#include <derail/scenarios/failover/ports.hpp>

#include <cstddef>
#include <memory>
#include <string>

// The two kinds of fenced store.
namespace derail::scenarios::routing {

/// What a store is made from.
struct StoreSetup {
  std::string name;
  /// What it holds as the run begins.
  Contents initial;
  Guard guard;
  StoreOptions options;
  /// It is to be told of each write that takes effect.
  StorePort port;
};

/// The contents of a store in memory. Its transactions overlap, and commit in any order. Derive
/// from it to change one step.
class MemoryTable {
 public:
  explicit MemoryTable(const StoreSetup& setup)
      : contents_(setup.initial), guard_(setup.guard), port_(setup.port) {}
  virtual ~MemoryTable() = default;

  /// Says whether the write could be taken now. It takes no lock.
  [[nodiscard]] virtual Answer begin(const Write& write) const;
  /// `begun` is what `begin` said. Other writes may have committed since.
  virtual Answer commit(Answer begun, const Write& write);

  [[nodiscard]] const Contents& contents() const { return contents_; }

 protected:
  void enact(const Write& write);

 private:
  Contents contents_;
  Guard guard_;
  StorePort port_;
};

/// A service in memory.
Connector memory_store(World& world, const StoreSetup& setup, std::shared_ptr<MemoryTable> table);

/// One SQLite file that every host opens.
Connector sqlite_store(World& world, const StoreSetup& setup);

}  // namespace derail::scenarios::routing
