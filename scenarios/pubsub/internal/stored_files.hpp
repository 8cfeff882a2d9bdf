#pragma once

#include <derail/model/broker/memory_files.hpp>
#include <derail/model/broker/witness.hpp>
#include <derail/sim/world/nodes/node.hpp>
#include <derail/sim/world/stores/store.hpp>

namespace derail::scenarios {

/// The contents of a store that holds files.
struct FileVolume {
  /// No call of Files is const, and the journal from before the run is put here with no call.
  mutable broker::MemoryFiles files;
};

/// A journal's files in a store. Each call can fail, be slow or meet a crash, and an append can
/// be torn. Unlike on a disk, whatever is done is durable at once, so a sync is no call at all.
class StoredFiles final : public broker::Files {
 public:
  /// It rules out late writes for the store: no file call outlives its process.
  StoredFiles(Node& self, Store<FileVolume> store)
      : self_(self), store_(store.never(CallOutcome::late)) {}

  broker::FileResult<std::vector<broker::FileInfo>> list() override;
  broker::FileResult<std::string> read(std::string_view name, std::uint64_t offset,
                                       std::size_t size) override;
  broker::FileResult<void> create(std::string_view name) override;
  broker::FileResult<void> append(std::string_view name, std::string_view bytes) override;
  broker::FileResult<void> truncate(std::string_view name, std::uint64_t size) override;
  broker::FileResult<void> remove(std::string_view name) override;
  broker::FileResult<void> sync(std::string_view /*name*/) override { return {}; }
  broker::FileResult<void> sync_directory() override { return {}; }

 private:
  Node& self_;
  Store<FileVolume> store_;
};

/// A journal's witness in a store, which no damage to a disk reaches.
class StoredWitness final : public broker::Witness {
 public:
  explicit StoredWitness(Store<broker::Extent> store) : store_(store) {}

  broker::FileResult<broker::Extent> load() override;
  broker::FileResult<void> raise(broker::Extent extent) override;

 private:
  Store<broker::Extent> store_;
};

}  // namespace derail::scenarios
