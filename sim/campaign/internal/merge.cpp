#include <derail/sim/campaign/internal/merge.hpp>
#include <derail/sim/campaign/internal/signals.hpp>
#include <derail/sim/campaign/internal/store.hpp>
#include <derail/sim/case/case.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

namespace derail::campaign {
namespace {

struct Part {
  std::string folder, label, commit;
  ShardRecord shard;
  /// A folder stands for its latest campaign, with any other shards of that request run there.
  bool is_latest = false;

  [[nodiscard]] std::string name() const {
    return shard.share.count == 1 ? folder
                                  : fmt::format("{} (shard {})", folder, to_string(shard.share));
  }
};

std::vector<Part> parts_in(const std::string& folder) {
  std::vector<CampaignRecord> campaigns = Store(folder, Store::Access::read).load_all();
  std::ranges::reverse(campaigns);
  const CampaignRecord latest = campaigns.front();
  const ShardRecord& first = latest.shards.front();
  std::set<Share> shares;
  std::vector<Part> parts;
  for (CampaignRecord& campaign : campaigns) {
    const ShardRecord& shard = campaign.shards.front();
    const bool sibling = !latest.merged && !campaign.merged && shard.request == first.request &&
                         shard.share.count == first.share.count &&
                         shares.insert(shard.share).second;
    for (ShardRecord& each : campaign.shards) {
      const bool is_latest = (sibling || campaign.number == latest.number) && !each.only_failures;
      parts.push_back({folder, campaign.label, campaign.commit, std::move(each), is_latest});
    }
  }
  return parts;
}

/// Null if the shard has no such target.
const TargetRecord* counterpart(const ShardRecord& shard, const TargetRecord& target) {
  const auto found =
      std::ranges::find(shard.targets, target.fingerprint, &TargetRecord::fingerprint);
  return found == shard.targets.end() ? nullptr : &*found;
}

void require_alike(const Part& one, const Part& other) {
  const auto refuse = [&](std::string_view what) {
    throw InputError(
        fmt::format("{} and {} cannot be merged: they are {}", one.name(), other.name(), what));
  };
  if (one.shard.build != other.shard.build) refuse("from different builds");
  const auto in_other = [&](const TargetRecord& t) {
    return counterpart(other.shard, t) != nullptr;
  };
  if (one.shard.targets.size() != other.shard.targets.size() ||
      !std::ranges::all_of(one.shard.targets, in_other)) {
    refuse("of different scenarios, settings, bugs or strategies");
  }
}

// The same seeds again, or an earlier state of the same request, as a killed job leaves.
bool repeats(const ShardRecord& lesser, const ShardRecord& greater) {
  return lesser.share == greater.share &&
         std::ranges::all_of(lesser.targets, [&](const TargetRecord& target) {
           const SpanSet& more = counterpart(greater, target)->done;
           return more.includes(target.done) &&
                  (lesser.request == greater.request || target.done.includes(more));
         });
}

void require_apart(const Part& one, const Part& other) {
  for (const TargetRecord& target : one.shard.targets) {
    if (overlap(one.shard.share, target.done, other.shard.share,
                counterpart(other.shard, target)->done)) {
      throw InputError(fmt::format(
          "{} and {} overlap in part: some seeds of {} are in both, and would count twice",
          one.name(), other.name(), target.results.name));
    }
  }
}

/// Finds the parts that can have seeds in common with another, among thousands that cannot.
class ShareIndex {
 public:
  void add(Share share, std::size_t place) { places_[share.count].emplace(share.index, place); }

  [[nodiscard]] std::vector<std::size_t> meeting(Share share) const {
    std::vector<std::size_t> found;
    for (const auto& [count, by_index] : places_) {
      const auto [begin, end] = count == share.count ? by_index.equal_range(share.index)
                                                     : std::pair(by_index.begin(), by_index.end());
      for (auto entry = begin; entry != end; ++entry) found.push_back(entry->second);
    }
    return found;
  }

 private:
  std::map<std::uint64_t, std::multimap<std::uint64_t, std::size_t>> places_;
};

std::vector<Part> distinct_parts(std::vector<Part> given, std::vector<std::string>& notices) {
  std::erase_if(given, [](const Part& part) { return !part.is_latest; });
  if (given.empty()) throw InputError("these folders hold no shard with runs to merge");
  // The fullest comes first, so that it is the one kept.
  std::ranges::stable_sort(given, std::greater(), [](const Part& part) {
    return std::pair(part.shard.runs(), part.shard.finished);
  });
  std::vector<Part> kept;
  ShareIndex index;
  for (Part& part : given) {
    if (!kept.empty()) require_alike(kept.front(), part);
    const std::vector<std::size_t> near = index.meeting(part.shard.share);
    const auto fuller = std::ranges::find_if(
        near, [&](std::size_t other) { return repeats(part.shard, kept[other].shard); });
    if (fuller != near.end()) {
      notices.push_back(
          fmt::format("{} repeats {}, and counts once.", part.name(), kept[*fuller].name()));
      continue;
    }
    for (const std::size_t other : near) require_apart(kept[other], part);
    index.add(part.shard.share, kept.size());
    kept.push_back(std::move(part));
  }
  std::ranges::sort(kept, {}, [](const Part& part) {
    return std::pair(part.shard.share, part.shard.first_seed);
  });
  return kept;
}

// A later campaign of the same build cannot have fixed anything, so a failure stays even if the
// runs that met it do not count. A planted bug is no failure of a merge that is not about it.
void keep_other_failures(std::vector<Part>& kept, std::vector<Part> all,
                         std::vector<std::string>& notices) {
  std::set<std::string> targets;
  std::set<std::array<std::string, 3>> causes;
  for (const Part& part : kept) {
    for (const TargetRecord& target : part.shard.targets) {
      targets.insert(target.fingerprint);
      for (const Cause& c : target.results.causes)
        causes.insert({target.fingerprint, c.law, c.label});
    }
  }
  for (Part& part : all) {
    if (part.shard.build != kept.front().shard.build) continue;
    for (TargetRecord& target : std::exchange(part.shard.targets, {})) {
      ScenarioResults& found = target.results;
      if (!found.bug.empty() && !targets.contains(target.fingerprint)) continue;
      std::erase_if(found.causes, [&](const Cause& c) {
        return !causes.insert({target.fingerprint, c.law, c.label}).second || c.known_until;
      });
      if (found.causes.empty()) continue;
      part.shard.targets.push_back({.fingerprint = target.fingerprint,
                                    .results = {.name = found.name,
                                                .scenario = found.scenario,
                                                .bug = found.bug,
                                                .causes = std::move(found.causes),
                                                .settings = found.settings}});
    }
    if (part.shard.targets.empty()) continue;
    notices.push_back(fmt::format(
        "Another campaign of this build in {} failed, and that still counts.", part.name()));
    part.shard.only_failures = true;
    kept.push_back(std::move(part));
  }
}

// The results name only the smallest case of each cause, so the others need not be copied.
void forget_larger_cases(std::vector<Part>& parts) {
  const auto forget = [](Cause& cause) { cause.case_path = cause.page_path = ""; };
  std::map<std::array<std::string_view, 3>, Cause*> smallest;
  for (Part& part : parts) {
    for (TargetRecord& target : part.shard.targets) {
      for (Cause& cause : target.results.causes) {
        Cause*& best = smallest[{target.fingerprint, cause.law, cause.label}];
        if ((best != nullptr && best->decisions <= cause.decisions) ||
            !is_file(path_in(part.folder, cause.case_path))) {
          forget(cause);
        } else if (Cause* const larger = std::exchange(best, &cause)) {
          forget(*larger);
        }
      }
    }
  }
}

// A case names its scenario file by a relative path, which must hold in its new folder too.
void repoint_case(const std::string& from, const std::string& to) {
  try {
    const Case found = read_case(from);
    if (is_file(found.scenario_file)) write_case(to, found);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the plain copy stands
  }
}

void copy_cases(Part& part, const std::string& out, const std::string& subfolder) {
  const auto copy = [&](std::string& path) {
    if (path.empty()) return;
    const std::string from = path_in(part.folder, std::exchange(path, ""));
    if (!is_file(from)) return;
    path = subfolder + from.substr(from.rfind('/'));
    copy_file(from, path_in(out, path));
    if (from.ends_with(".toml")) repoint_case(from, path_in(out, path));
  };
  for (TargetRecord& target : part.shard.targets) {
    for (Cause& cause : target.results.causes) {
      copy(cause.case_path);
      copy(cause.page_path);
    }
  }
}

// Merging again, once a late shard has come, must not show as a second night.
std::vector<std::int64_t> superseded_by(const std::vector<Part>& parts, Store& store) {
  std::map<std::string_view, std::uint64_t> runs;
  for (const Part& part : parts)
    runs[part.shard.id] = std::max(runs[part.shard.id], part.shard.runs());
  const auto is_covered = [&](const ShardRecord& shard) {
    const auto found = runs.find(shard.id);
    return shard.only_failures || (found != runs.end() && found->second >= shard.runs());
  };
  std::vector<std::int64_t> numbers;
  for (const CampaignRecord& campaign : store.load_all()) {
    if (campaign.merged && std::ranges::all_of(campaign.shards, is_covered)) {
      numbers.push_back(campaign.number);
    }
  }
  return numbers;
}

}  // namespace

Merged merge(const MergeRequest& request) {
  std::vector<Part> all;
  for (const std::string& folder : request.folders) {
    std::ranges::move(parts_in(folder), std::back_inserter(all));
  }
  for (Part& part : all) {
    for (TargetRecord& target : part.shard.targets) {
      if (request.known) request.known->excuse_all(target.results);
    }
  }
  Merged merged;
  std::vector<Part> parts = distinct_parts(all, merged.notices);
  keep_other_failures(parts, std::move(all), merged.notices);
  forget_larger_cases(parts);

  const SignalTrap signals;
  Store store(request.out, Store::Access::write);
  const std::vector<std::int64_t> obsolete = superseded_by(parts, store);
  CampaignRecord campaign{.number = obsolete.empty() ? store.next_number() : obsolete.back(),
                          .label = request.label.value_or(parts.front().label),
                          .commit = parts.front().commit,
                          .merged = true,
                          .fail_unreached = request.fail_unreached};
  for (Part& part : parts) {
    copy_cases(part, request.out, cases_folder(campaign.number) + "/" + part.shard.id);
    campaign.shards.push_back(std::move(part.shard));
  }
  store.save(campaign, obsolete);
  merged.results = results_of(campaign, request.out);
  return merged;
}

}  // namespace derail::campaign
