#pragma once

#include <derail/sim/engine/decision.hpp>
#include <derail/sim/world/nodes/address.hpp>

#include <string>
#include <vector>

namespace derail::detail {

/// A fault at a set time: rolled by a search, listed in a case, or scripted in a setting.
struct FaultStep {
  enum class Verb { crash, restart, pause, resume, cut, cut_one_way, clog, mend, jump };

  /// Rolled steps know their nodes. Typed ones have a phrase, which is looked up when the step
  /// is due, since it may be a role.
  struct Party {
    std::vector<Address> nodes;
    std::string phrase;
  };

  Verb verb = Verb::crash;
  Party left, right;
  Time at{};
  std::optional<Duration> length;  ///< Without one it lasts until the world heals.
  Duration amount{};               ///< Of a clock jump.
};

inline constexpr std::string_view everyone_else = "the rest";

/// The setting that holds a script, and the steps in its value.
inline constexpr std::string_view script_key = "script";
std::vector<std::string_view> steps_of(std::string_view script);

/// Throws InputError, naming the forms that a step can take.
FaultStep parse_fault_step(const Outcome& outcome);

/// The inverse, given how to name each party.
Outcome outcome_of(const FaultStep& step, const std::string& left, const std::string& right);

/// The items of a phrase such as "a b, c and the leader": each is a role, or names with spaces
/// between.
std::vector<std::string> items_in(std::string_view phrase);

/// Whether steps give `word` a meaning, so that it cannot be a node's name or part of a role's.
bool is_step_keyword(std::string_view word);

}  // namespace derail::detail
