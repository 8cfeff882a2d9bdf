#include <derail/scenarios/failover/stores.hpp>
#include <derail/scenarios/internal/answers.hpp>
#include <derail/sim/world/world.hpp>

#include <array>
#include <utility>

namespace derail::scenarios::routing {
namespace {

using TablePointer = std::shared_ptr<MemoryTable>;

class MemoryStore final : public FencedStore {
 public:
  explicit MemoryStore(Store<TablePointer> table) : table_(table) {}

  std::optional<Lease> lease() override {
    return answer_of(
        table_.read("lease", [](const TablePointer& table) { return table->contents().lease; }));
  }
  std::optional<Contents> load() override {
    return answer_of(
        table_.read("load", [](const TablePointer& table) { return table->contents(); }));
  }
  std::optional<Answer> write(const Write& write) override {
    static constexpr std::array<Label, 4> labels{"claim", "admit", "apply", "park"};
    const auto begin = [](TablePointer& table, const Write& of) { return table->begin(of); };
    const auto commit = [](TablePointer& table, Answer begun, const Write& of) {
      return table->commit(begun, of);
    };
    const auto roll_back = [](TablePointer& /*table*/, Answer /*begun*/) {};
    const StoreResult<Answer> result = table_.of_size(write.events_stored())
                                           .transact(labels[static_cast<std::size_t>(write.kind)],
                                                     begin, commit, roll_back, write);
    if (result) return *result;
    return result.error().too_large ? std::optional(Answer::too_large) : std::nullopt;
  }

 private:
  Store<TablePointer> table_;
};

}  // namespace

Answer MemoryTable::begin(const Write& write) const { return guard_(contents_, write); }

Answer MemoryTable::commit(Answer begun, const Write& write) {
  const Answer answer = begun == Answer::done ? guard_(contents_, write) : begun;
  if (answer == Answer::done) enact(write);
  return answer;
}

void MemoryTable::enact(const Write& write) {
  contents_.enact(write);
  port_.took_effect(write);
}

Connector memory_store(World& world, const StoreSetup& setup, std::shared_ptr<MemoryTable> table) {
  const auto store = world.store<TablePointer>(setup.name, std::move(table))
                         .refuse_above(setup.options.largest_batch);
  return [store] { return std::make_unique<MemoryStore>(store); };
}

Connector usual_store(World& world, const StoreSetup& setup) {
  return setup.options.on_disk ? sqlite_store(world, setup)
                               : memory_store(world, setup, std::make_shared<MemoryTable>(setup));
}

}  // namespace derail::scenarios::routing
