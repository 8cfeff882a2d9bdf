#pragma once

#include <derail/sim/case/target.hpp>
#include <derail/sim/engine/decision.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace derail {

/// One failing run, as the few decisions that lead to it. docs/cases.md describes its file.
struct Case {
  /// Where a case came from. A replay needs none of it.
  struct Origin {
    std::optional<std::uint64_t> seed;
    std::string strategy;
    std::uint64_t decisions = 0;  ///< How many there were before any shrinking.

    bool operator==(const Origin&) const = default;
  };

  /// Where a case that was read from a file stands in it, for messages.
  struct Location {
    std::string file;
    std::vector<std::uint32_t> decision_lines;  ///< There is one for each decision.
    std::map<std::string, std::uint32_t> key_lines;
  };

  std::string scenario;
  std::string bug;  ///< It is empty for the sound world.
  Settings settings;
  std::string law;
  Violation violation;  ///< A case is about its `cause`; the rest is for the reader.
  std::vector<Decision> decisions;
  /// This many of them may go unreached, because the fix took their place away.
  std::uint64_t allow_unreached = 0;
  Origin origin;
  Location location;
  /// If the scenario is a file of programs, this is its absolute path. A case file has a relative
  /// one.
  std::string scenario_file;

  [[nodiscard]] DecisionList list() const { return {decisions, Matching::by_index}; }
  /// Tells whether `failure` is the one that this case is about. An empty law or cause takes any.
  [[nodiscard]] bool is_about(const Failure& failure) const;
};

/// Writes a decision as a case file holds it: `net/a>b/Put/drop #3: dropped`.
std::string to_string(const Decision& decision);

/// Gives the text of a case file that is to lie in `folder`. Without one it is to lie where the
/// case was read from, or else in the working directory.
std::string to_toml(const Case& found, const std::string& folder = "");

/// These throw InputError, naming the file, the line and what is allowed.
Case parse_case(std::string_view text, const std::string& file = "case");
Case read_case(const std::string& path);

/// Replaces the file in one step, synced, and makes its folder. Throws std::system_error, and
/// then leaves what was there.
void write_case(const std::string& path, const Case& found);

/// Gives true for a case file, and false for a scenario file, and for a word that names no file,
/// such as a scenario's name. Throws InputError for a file that cannot be read as TOML.
bool is_case_file(const std::string& path);

/// Gives the world that a case runs in. The `sets` and `bug` of `overrides` replace the
/// case's ("none" takes its bug out). Throws InputError.
Target target_of(const Catalog& catalog, const Case& found, const TargetRequest& overrides = {});

/// What came of a case.
struct Replayed {
  std::optional<Failure> failure;
  std::vector<UnusedDecision> unused;  ///< It is empty if the process did not survive.
  Evidence evidence;
  std::uint64_t events = 0;
};

/// Throws InputError, naming the line and what is allowed, if a replay went otherwise than its case
/// says because that names a law or a parameter's value which the scenario does not have.
void check_names(const Target& target, const Case& found, const Replayed& replayed);

}  // namespace derail
