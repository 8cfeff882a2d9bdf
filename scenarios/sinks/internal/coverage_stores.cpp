#include <derail/laws/sqlite/witness.hpp>
#include <derail/scenarios/sinks/internal/coverage_stores.hpp>
#include <derail/scenarios/sinks/internal/ledger.hpp>

#include <stdexcept>

namespace derail::scenarios::sinking {
namespace {

using namespace coverage;
using coverage::Range;

/// A store's answer, as a trace shows it.
template <class Value>
struct Reply {
  Result<Value, Error> result;

  [[nodiscard]] std::string describe() const {
    if (!result) return to_string(result.error());
    if constexpr (std::is_void_v<Value>) {
      return "";
    } else {
      return derail::describe(*result);
    }
  }
};

/// A store's `record` is one step, so it is all done as its transaction commits.
struct Begun {
  [[nodiscard]] static std::string describe() { return ""; }
};

class Service final : public CoverageStore {
 public:
  Service(Store<CoveragePointer> store, const Deployment& deployment)
      : store_(store), deployment_(deployment) {}

  Status record(const Key& key, Range span) override {
    const auto call = [](CoveragePointer& store, const Key& of, Range range) {
      return Reply<void>{store->record(of, range)};
    };
    if (deployment_.options.connections == 1)
      return opened(store_.write("record", call, key, span));
    const auto begin = [](CoveragePointer& /*store*/, const Key& /*of*/, Range /*range*/) {
      return Begun{};
    };
    const auto commit = [](CoveragePointer& store, Begun /*begun*/, const Key& of, Range range) {
      return Reply<void>{store->record(of, range)};
    };
    const auto roll_back = [](CoveragePointer& /*store*/, Begun /*begun*/) {};
    return opened(store_.transact("record", begin, commit, roll_back, key, span));
  }

  [[nodiscard]] Result<Ranges, Error> covered(const Key& key) const override {
    const auto call = [](const CoveragePointer& store, const Key& of) {
      return Reply<Ranges>{store->covered(of)};
    };
    return opened(store_.read("covered", call, key));
  }

  [[nodiscard]] Result<Ranges, Error> gaps(const Key& key, Offset up_to) const override {
    const auto call = [](const CoveragePointer& store, const Key& of, Offset end) {
      return Reply<Ranges>{store->gaps(of, end)};
    };
    return opened(store_.read("gaps", call, key, up_to));
  }

 private:
  template <class Value>
  Result<Value, Error> opened(StoreResult<Reply<Value>> reply) const {
    if (reply) return std::move(reply->result);
    deployment_.ledger->store_failures().cause_occurred();
    return fail(Error{Error::Kind::backend, "no answer"});
  }

  Store<CoveragePointer> store_;
  const Deployment& deployment_;
};

Ranges old_coverage(const Options& options, const Lane& lane) {
  const Offset whole_below = lane.index == 0 ? options.oldest_gap() : options.first_offset;
  Ranges ranges;
  if (whole_below > 0) ranges.push_back({0, whole_below});
  for (Offset gap = whole_below; gap < options.first_offset; gap += 2) {
    ranges.push_back({gap + 1, gap + 2});
  }
  return ranges;
}

void add_old_coverage(const OpenedCoverage& store, const Deployment& deployment) {
  const auto require = [](const auto& result) {
    if (result) return;
    throw std::runtime_error("the coverage store fails before the run: " + result.error().message);
  };
  require(store);
  for (const Lane& lane : deployment.lanes) {
    Ranges ranges = old_coverage(deployment.options, lane);
    for (const Range range : ranges) require((*store)->record(lane.key, range));
    deployment.ledger->begin_with(lane, std::move(ranges));
  }
  const Key retired{deployment.lanes.front().key.sink, "retired", 0};
  for (Offset made = 0; made < deployment.options.retired_ranges; ++made) {
    require((*store)->record(retired, {2 * made, 2 * made + 1}));
  }
}

}  // namespace

std::function<OpenedCoverage()> add_coverage_store(World& world, const Deployment& deployment) {
  const Options& options = deployment.options;
  if (!options.on_disk) {
    CoveragePointer bare = deployment.parts.make_store();
    if (options.is_aged()) add_old_coverage(bare, deployment);
    const auto store = world.store<CoveragePointer>(options.prefix + "coverage", std::move(bare));
    return [service = CoveragePointer(std::make_shared<Service>(store, deployment))] {
      return service;
    };
  }
  const StoreOpener& open = deployment.parts.open_store;
  StorePlace place{world.disk(world.name_of(deployment.tracker))};
  if (options.damage && open.takes_place()) {
    world.allow_damage({.disks = {std::string(place.disk.name())}});
    place.sqlite_options.witness =
        laws::witness_in(world.store<laws::CommitCount>(options.prefix + "coverage-witness"));
  }
  if (options.is_aged()) add_old_coverage(open(place), deployment);
  return [&open, place] { return open(place); };
}

}  // namespace derail::scenarios::sinking
