#pragma once

#include <derail/sim/campaign/internal/known_causes.hpp>

#include <optional>
#include <string>
#include <vector>

namespace derail::campaign {

struct MergeRequest {
  std::vector<std::string> folders;
  std::string out;
  std::optional<std::string> label;  ///< If not given, the shards' own.
  std::optional<KnownCauses> known;  ///< If not given, each shard's excuses stand.
  bool fail_unreached = false;
};

struct Merged {
  Results results;
  std::vector<std::string> notices;  ///< Such as that a shard was given twice.
};

/// Joins the latest campaign of each folder into one, and copies the smallest case of each cause.
/// It keeps the failures of all other campaigns of that build in those folders too.
/// Throws InputError, and writes nothing, for shards of different builds or settings and for
/// partial overlaps.
Merged merge(const MergeRequest& request);

}  // namespace derail::campaign
