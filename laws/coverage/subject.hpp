#pragma once

#include <derail/laws/wire/subject.hpp>
#include <derail/model/coverage/store.hpp>

#include <concepts>
#include <functional>
#include <memory>

namespace derail::laws {

/// Returns `coverage::InMemoryCoverage` behind the coverage ops of the wire protocol.
std::unique_ptr<wire::Subject> coverage_subject();

/// Returns `coverage::SqliteCoverage`, on a private database in memory.
std::unique_ptr<wire::Subject> coverage_sqlite_subject();

/// Returns `coverage::ReferenceCoverage` behind the same ops.
std::unique_ptr<wire::Subject> coverage_reference_subject();

using CoverageFactory = std::function<std::shared_ptr<coverage::CoverageStore>()>;

/// Returns your own store behind the same ops. `make` gives an empty one at each `reset`.
std::unique_ptr<wire::Subject> coverage_subject_for(CoverageFactory make);

template <std::derived_from<coverage::CoverageStore> YourStore>
std::unique_ptr<wire::Subject> coverage_subject_for() {
  return coverage_subject_for([] { return std::make_shared<YourStore>(); });
}

}  // namespace derail::laws
