#pragma once

#include <derail/laws/components/component.hpp>
#include <derail/laws/machines/internal/machine.hpp>

#include <compare>
#include <set>
#include <string>

namespace derail::laws::machines {

/// A trait is something in a case that the contract has a rule for, such as "a repeated id". The
/// traits that survive shrinking are what it takes to bring a fault out.
struct Trait {
  enum class Role {
    setting,  ///< Many unrelated faults need it, as with "a journal".
    means,    ///< It is often just one of several ways to reach a fault, as with "two types".
    trigger,  ///< Few faults need it, as with "a torn record".
  };

  Role role;
  std::string name;

  friend auto operator<=>(const Trait&, const Trait&) = default;
};

using Traits = std::set<Trait>;

/// Returns the traits of a case of that component.
Traits traits_of(Component component, const Transcript& transcript);

}  // namespace derail::laws::machines
