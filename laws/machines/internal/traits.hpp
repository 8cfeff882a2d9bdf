#pragma once

#include <derail/laws/components/component.hpp>
#include <derail/laws/machines/internal/machine.hpp>

#include <compare>
#include <set>
#include <string>

namespace derail::laws::machines {

/// A trait is something in a case that the contract has a rule for, such as "a repeated id". The
/// traits that survive shrinking are what it takes to bring a fault out.
///
/// What merely leads up to a fault, and could be done in another way, is no trait. A broker's
/// journal is read after a restart or after a wait, so neither of those is one.
struct Trait {
  std::string name;
  /// A setting is a trait that many unrelated faults need, such as "a journal".
  bool is_setting = false;

  friend auto operator<=>(const Trait&, const Trait&) = default;
};

using Traits = std::set<Trait>;

Traits traits_of(Component component, const Transcript& transcript);

}  // namespace derail::laws::machines
