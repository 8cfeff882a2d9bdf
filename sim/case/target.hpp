#pragma once

#include <derail/sim/search/strategy.hpp>
#include <derail/sim/world/scenario.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace derail {

/// The scenario that a file of programs defines. It is in no catalog.
struct ScenarioOfFile {
  Scenario scenario;
  std::string path;        ///< It is absolute.
  std::string definition;  ///< It differs between files whose programs do, wherever the files lie.
  std::vector<std::string> files_beside;  ///< Its programs name these, which lie in its folder.
};

/// One thing to search: with a seed, it fixes a run. It points into its Catalog.
struct Target {
  const Scenario* scenario = nullptr;
  std::string bug;  ///< It is spelt as in the catalog, and is empty for the sound world.
  Settings settings;
  const Strategy* strategy = &find_strategy();

  /// The scenario's name, or the scenario file as the user typed it.
  std::string typed;
  /// What `typed` sets by itself. A file that names several scenarios cannot stand for one of
  /// them on a command line, so `typed_names_one` is false for it.
  Settings typed_settings;
  std::string typed_bug;
  const Strategy* typed_strategy = &find_strategy();
  bool typed_names_one = true;
  /// If the scenario is a file's own, this keeps it alive.
  std::shared_ptr<const ScenarioOfFile> of_file;

  [[nodiscard]] const Setup& setup() const { return scenario->setup_with(bug); }
};

/// What the user typed.
struct TargetRequest {
  /// Each is `SCENARIO` or `FILE.toml`. None means every scenario (that has `bug`).
  std::vector<std::string> names;
  std::vector<std::string> sets;  ///< Each is `KEY=VALUE`, and overrides a file.
  std::string bug;                ///< It is empty or "none" for the sound world.
  std::string strategy;           ///< It is empty for the default.
};

/// Gives at least one target, in the order typed, without repeats. Among several scenarios, a
/// setting applies to those that have its key, and a bug keeps only those that have it. Throws
/// InputError, naming the file and line or the option, and what is allowed.
std::vector<Target> resolve_targets(const Catalog& catalog, const TargetRequest& request);

/// Gives the command line that runs this seed again, quoted for a shell.
std::string replay_command(const Target& target, std::uint64_t seed,
                           std::string_view program = "derail");

/// Quotes `word` for a POSIX shell, unless it needs no quotes.
std::string shell_quoted(std::string_view word);

}  // namespace derail
