#include <derail/scenarios/failover/ledger.hpp>
#include <derail/scenarios/failover/store.hpp>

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
    return known(database_.read("lease", [](const Database& all) { return all.contents.lease; }));
  }
  std::optional<Contents> load() override {
    return known(database_.read("load", [](const Database& all) { return all.contents; }));
  }
  std::optional<Answer> write(const Write& write) override {
    static constexpr std::array<Label, 4> labels{"claim", "admit", "apply", "park"};
    return known(
        database_.write(labels[static_cast<std::size_t>(write.kind)], &Database::write, write));
  }

 private:
  template <class T>
  static std::optional<T> known(StoreResult<T> result) {
    return result ? std::optional(std::move(*result)) : std::nullopt;
  }

  Store<Database> database_;
};

}  // namespace

std::string Write::describe() const {
  if (kind == Kind::claim) return lease.describe();
  if (kind == Kind::admit) {
    return fmt::format("{} at tick {}, by {}", batch->id.describe(), position.tick,
                       lease.describe());
  }
  return fmt::format("{} for p{}, by {}", to_string(position), observer, lease.describe());
}

std::string to_string(Answer answer) {
  constexpr std::array names{"done", "already done", "fenced"};
  return names.at(static_cast<std::size_t>(answer));
}

void Contents::enact(const Write& write) {
  if (write.kind == Write::Kind::claim) {
    lease = write.lease;
    return;
  }
  applied.at(write.observer) = write.position;
  if (write.kind != Write::Kind::admit) return;
  last = Offer{write.position.tick, write.batch};
  admitted.at(write.batch->id.source) = write.batch->id.number;
}

std::string Contents::describe() const {
  return lease.describe() + (last ? ", last batch " + last->describe() : "");
}

Answer fence_and_position(const Contents& contents, const Write& write) {
  if (write.kind == Write::Kind::claim) {
    return write.lease.term == next(contents.lease.term) ? Answer::done : Answer::fenced;
  }
  if (write.lease.term != contents.lease.term) return Answer::fenced;
  return contents.applied[write.observer] >= write.position ? Answer::already_done : Answer::done;
}

Connector memory_store(World& world, std::string_view name, const StoreSetup& setup) {
  return [database = world.store<Database>(name, setup)] {
    return std::make_unique<MemoryStore>(database);
  };
}

}  // namespace derail::scenarios::routing
