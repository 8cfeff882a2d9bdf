// Faulty coverage stores under sound workers.

#include <derail/model/coverage/memory.hpp>
#include <derail/model/coverage/sqlite.hpp>
#include <derail/scenarios/sinks/sinks.hpp>

#include <set>
#include <utility>

namespace derail::scenarios {
namespace {

using coverage::CoverageWrapper;
using coverage::Key;
using coverage::Offset;
using coverage::Ranges;
using coverage::Status;
using Read = Result<Ranges, coverage::Error>;

template <class Faulty>
void sinks_with(World& world) {
  sinks(world, {.wrap_store = [](sinking::CoveragePointer inner) {
          return std::make_shared<Faulty>(std::move(inner));
        }});
}

struct KeepsHighestMark : CoverageWrapper {
  using CoverageWrapper::CoverageWrapper;

  Status record(const Key& key, coverage::Range span) override {
    return CoverageWrapper::record(key, {0, span.end});
  }
};

DERAIL_BUG(sinks, highest_mark_only, world, "a span covers every offset before it too") {
  sinks_with<KeepsHighestMark>(world);
}

struct ReadsFailureAsEmpty : CoverageWrapper {
  using CoverageWrapper::CoverageWrapper;

  [[nodiscard]] Read gaps(const Key& key, Offset up_to) const override {
    return CoverageWrapper::gaps(key, up_to).value_or(Ranges{});
  }
};

DERAIL_BUG(sinks, failed_read_is_empty, world, "a read that fails reports no gaps") {
  sinks_with<ReadsFailureAsEmpty>(world);
}

struct SkipsRepeats : CoverageWrapper {
  using CoverageWrapper::CoverageWrapper;

  Status record(const Key& key, coverage::Range span) override {
    const bool is_new = seen.emplace(key, span.start, span.end).second;
    return is_new ? CoverageWrapper::record(key, span) : Status();
  }

  std::set<std::tuple<Key, Offset, Offset>> seen;
};

DERAIL_BUG(sinks, retry_skipped, world,
           "a span counts as recorded from its first try, so the retry of a failure is skipped") {
  sinks_with<SkipsRepeats>(world);
}

struct ReadsBackStartOnly : CoverageWrapper {
  using CoverageWrapper::CoverageWrapper;

  Status record(const Key& key, coverage::Range span) override {
    Status status = CoverageWrapper::record(key, span);
    if (status) return status;
    const Read missing = gaps(key, span.start + 1);
    const bool landed = missing && (missing->empty() || missing->back().end <= span.start);
    return landed ? Status() : status;
  }
};

DERAIL_BUG(sinks, read_back_checks_start, world,
           "a record that failed counts as having landed if its first offset is covered") {
  sinks_with<ReadsBackStartOnly>(world);
}

/// Answers from memory, which it fills from the store when it first meets a key.
class LoadsWholeKeysOnly : public CoverageWrapper {
 public:
  using CoverageWrapper::CoverageWrapper;

  Status record(const Key& key, coverage::Range span) override {
    return load(key).and_then([&] { return CoverageWrapper::record(key, span); }).and_then([&] {
      return cache_.record(key, span);
    });
  }
  [[nodiscard]] Read covered(const Key& key) const override {
    return load(key).and_then([&] { return cache_.covered(key); });
  }

 private:
  Status load(const Key& key) const {
    if (loaded_.contains(key)) return {};
    return CoverageWrapper::covered(key).map([&](const Ranges& stored) {
      loaded_.insert(key);
      if (stored.empty() || stored.front().start > 0) return;
      for (const coverage::Range range : stored) static_cast<void>(cache_.record(key, range));
    });
  }

  mutable coverage::InMemoryCoverage cache_;
  mutable std::set<Key> loaded_;
};

// After superfly/corrosion/pull/303.
DERAIL_BUG(sinks, partial_keys_not_loaded, world,
           "a restart loads only the keys whose first span is complete") {
  sinks_with<LoadsWholeKeysOnly>(world);
}

DERAIL_BUG(sinks, coverage_not_synced, world, "the SQLite store runs with syncing off") {
  sinks(world, {.open_store = []() -> sinking::CoveragePointer {
          return coverage::SqliteCoverage::open("coverage.db", {.sync = false}).value_or(nullptr);
        }});
}

struct RemembersFailure : CoverageWrapper {
  using CoverageWrapper::CoverageWrapper;

  Status record(const Key& key, coverage::Range span) override {
    if (!last) return std::exchange(last, Status());
    return last = CoverageWrapper::record(key, span);
  }

  Status last;
};

DERAIL_BUG(sinks, error_outlives_its_call, world,
           "the error of a failed record is still set at the next, which is refused with it") {
  sinks_with<RemembersFailure>(world);
}

struct ReadsWithNarrowBound : CoverageWrapper {
  using CoverageWrapper::CoverageWrapper;

  [[nodiscard]] Read gaps(const Key& key, Offset up_to) const override {
    return CoverageWrapper::gaps(key, static_cast<std::int32_t>(up_to));
  }
};

DERAIL_BUG(sinks, bound_in_32_bits, world, "the end of a read's window is cut to 32 bits") {
  sinks_with<ReadsWithNarrowBound>(world);
}

struct ReadsFirstPageOnly : CoverageWrapper {
  using CoverageWrapper::CoverageWrapper;

  [[nodiscard]] Read covered(const Key& key) const override {
    constexpr std::size_t page = 1000;
    Read ranges = CoverageWrapper::covered(key);
    if (ranges && ranges->size() > page) ranges->resize(page);
    return ranges;
  }
};

DERAIL_BUG(sinks, ranges_cut_at_page, world, "a read gives only a key's first 1,000 ranges") {
  sinks_with<ReadsFirstPageOnly>(world);
}

DERAIL_BUG(sinks, lost_coverage_unnoticed, world,
           "the SQLite store has no witness, so it misses the loss of its latest commits") {
  sinks(world, {.open_store = [](const sinking::StorePlace& place) {
          return sinking::shipped_sqlite_coverage({place.disk});
        }});
}

}  // namespace
}  // namespace derail::scenarios
