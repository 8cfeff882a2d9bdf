#include <derail/scenarios/failover/internal/stores.hpp>
#include <derail/scenarios/internal/answers.hpp>

#include <array>

namespace derail::scenarios::routing {
namespace {

struct Database {
  explicit Database(const StoreSetup& setup)
      : contents(setup.empty), guard(setup.guard), ledger(setup.ledger) {}

  Answer write(const Write& write) {
    const Answer answer = guard(contents, write);
    if (answer != Answer::done) return answer;
    contents.enact(write);
    ledger->took_effect(write);
    return answer;
  }

  Contents contents;
  Guard guard;
  Kept<Ledger> ledger;
};

class MemoryStore final : public FencedStore {
 public:
  explicit MemoryStore(Store<Database> database) : database_(database) {}

  std::optional<Lease> lease() override {
    return answer_of(
        database_.read("lease", [](const Database& all) { return all.contents.lease; }));
  }
  std::optional<Contents> load() override {
    return answer_of(database_.read("load", [](const Database& all) { return all.contents; }));
  }
  std::optional<Answer> write(const Write& write) override {
    static constexpr std::array<Label, 4> labels{"claim", "admit", "apply", "park"};
    return answer_of(
        database_.write(labels[static_cast<std::size_t>(write.kind)], &Database::write, write));
  }

 private:
  Store<Database> database_;
};

}  // namespace

Connector memory_store(World& world, std::string_view name, const StoreSetup& setup) {
  return [database = world.store<Database>(name, setup)] {
    return std::make_unique<MemoryStore>(database);
  };
}

}  // namespace derail::scenarios::routing
