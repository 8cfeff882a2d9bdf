#include <derail/sim/campaign/results.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/isolation/internal/child.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/internal/case_outcome.hpp>
#include <derail/sim/report/internal/isolated_run.hpp>
#include <derail/sim/report/story.hpp>
#include <derail/sim/search/score/internal/hunt.hpp>
#include <derail/sim/shrink/investigation.hpp>
#include <derail/sim/testing/checks.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace derail {
namespace {

const Catalog& catalog_of(const TestOptions& options) {
  return options.catalog != nullptr ? *options.catalog : registered_scenarios();
}

std::optional<Sighting> search(const Target& target, const TestOptions& options,
                               const Shared<campaign::Totals>& totals) {
  Hunted hunted =
      hunt(target, {.first_seed = options.first_seed,
                    .seeds = options.seeds,
                    .limits = options.limits,
                    .on_run = [&](const RunResult& run) { *totals += campaign::totals_of(run); }});
  if (hunted.sighting) return std::move(hunted.sighting);

  constexpr std::uint64_t most_rechecked = 3;
  for (std::uint64_t done = 0; done < std::min(options.seeds, most_rechecked); ++done) {
    const std::uint64_t again = options.first_seed + done;
    if (auto difference = check_determinism(target, again, std::nullopt, options.limits)) {
      return Sighting{again, std::move(*difference)};
    }
  }
  return std::nullopt;
}

std::string story_of(const Target& target, const Case& found, const Failure& failure,
                     const Limits& limits) {
  return story(trace_of(target, found, failure, limits).trace, failure);
}

TestResult check_target(const Target& target, const TestOptions& options) {
  look_over(target, options.limits);
  const Shared<campaign::Totals> totals;
  const auto seen = search(target, options, totals);
  if (!seen) {
    const campaign::Judgement judgement = campaign::judge({.totals = *totals});
    if (!judgement.passes()) {
      return {false,
              fmt::format("{} proved nothing: {}.\n", target.scenario->name, judgement.reason)};
    }
    return {true,
            fmt::format("{} held for {}\n", target.scenario->name, counted(options.seeds, "seed"))};
  }
  const Finding finding = investigate(target, seen->seed, seen->failure,
                                      {.limits = options.limits, .budget = options.shrink_time});
  return {false,
          fmt::format("{} fails at seed {}.\n\n{}\nSave this as a .toml file to keep it:\n\n{}",
                      target.scenario->name, seen->seed,
                      story_of(target, finding.smallest, finding.failure, options.limits),
                      to_toml(finding.smallest))};
}

std::vector<std::string> case_files(const std::string& path) {
  if (!std::filesystem::is_directory(path)) return {path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
    const std::string name = normalized(entry.path().filename().string());
    if (name.ends_with(".toml") && !name.starts_with('.')) files.push_back(entry.path());
  }
  if (files.empty()) throw InputError(path + " holds no .toml files");
  std::ranges::sort(files);
  return files;
}

// A planted bug must show. If its case has only moved, the search around it finds it at once.
std::string why_bug_is_missed(const Case& found, const TestOptions& options) {
  const Target buggy = target_of(catalog_of(options), found);
  const Replayed replayed = replay_isolated(buggy, found, options.limits);
  if (replayed.failure
          ? found.is_about(*replayed.failure)
          : search_around(buggy, found, {.limits = options.limits, .budget = 0s}).has_value()) {
    return "";
  }
  return fmt::format("it no longer catches the bug {}.\n{}", found.bug,
                     detail::case_outcome(found, replayed));
}

// Gives nothing if the case passes.
std::string what_is_wrong(const Case& found, const TestOptions& options) {
  const bool planted = !found.bug.empty();
  if (std::string missed = planted ? why_bug_is_missed(found, options) : ""; !missed.empty())
    return missed;
  const Target sound = target_of(catalog_of(options), found, {.bug = "none"});
  const Replayed replayed = replay_isolated(sound, found, options.limits);
  if (replayed.failure) {
    Case settled = found;
    settled.settings = sound.settings;  // As the world spells them.
    return fmt::format("it fails{}.\n\n{}{}", planted ? " even without its planted bug" : "",
                       story_of(sound, settled, *replayed.failure, options.limits),
                       detail::case_outcome(found, replayed));
  }
  // A case that has just caught its planted bug strikes the right place.
  if (planted) return "";
  if (const auto near =
          search_around(sound, found, {.limits = options.limits, .budget = options.shrink_time})) {
    return fmt::format("it fails.\n\n{}\n{}",
                       story_of(sound, near->smallest, near->failure, options.limits),
                       detail::moved_case_offer(near->smallest));
  }
  return campaign::judge(found, replayed).passes() ? "" : detail::case_outcome(found, replayed);
}

TestResult check_case(const std::string& file, const TestOptions& options) {
  const std::string wrong = what_is_wrong(read_case(file), options);
  return {wrong.empty(), fmt::format("{}: {}", file, wrong.empty() ? "passes\n" : wrong)};
}

TestResult guarded(const std::function<TestResult()>& check) {
  try {
    return check();
  } catch (const InputError& error) {
    return {false, std::string(error.what()) + "\n"};
  }
}

// Checks every item. If any fails, the report is of those that do.
template <class Item>
TestResult check_each(const std::vector<Item>& items, const TestOptions& options,
                      TestResult (*check)(const Item&, const TestOptions&)) {
  std::string passes, failures;
  for (const Item& item : items) {
    const TestResult result = guarded([&] { return check(item, options); });
    (result.passed ? passes : failures) += result.report;
  }
  return {failures.empty(), failures.empty() ? passes : failures};
}

}  // namespace

TestResult check_seeds(const std::string& scenario, const TestOptions& options) {
  return guarded([&] {
    if (options.seeds == 0 || options.seeds > seed_limit ||
        options.first_seed > seed_limit - options.seeds) {
      throw InputError("a test needs at least one seed, and seeds must be below 2^53");
    }
    const TargetRequest request{{scenario}, options.set, options.bug, options.strategy};
    return check_each(resolve_targets(catalog_of(options), request), options, check_target);
  });
}

TestResult check_seeds(const Setup& setup, const TestOptions& options) {
  const Catalog catalog{{{.name = "test", .setup = setup}}};
  TestOptions own = options;
  own.catalog = &catalog;
  return check_seeds("test", own);
}

TestResult check_cases(const std::string& path, const TestOptions& options) {
  return guarded([&] { return check_each(case_files(path), options, check_case); });
}

}  // namespace derail
