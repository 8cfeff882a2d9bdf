#pragma once

#include <derail/laws/machines/internal/state_machine.hpp>
#include <derail/laws/machines/internal/symptom.hpp>

#include <functional>
#include <optional>

namespace derail::laws::machines {

/// A case cut at its first wrong reply.
struct Mismatch {
  Transcript cut;
  Json got;

  [[nodiscard]] Symptom symptom() const {
    return symptom_of(cut.requests.back(), cut.replies.back(), got);
  }
};

/// Runs a case on the subject, and gives its first wrong reply if that is of the kind being shrunk.
using Rerun = std::function<std::optional<Mismatch>(const Transcript&)>;

/// Makes a failure simpler until nothing simpler fails or `out_of_budget` says so. Simpler means
/// fewer requests, then fewer arguments, then smaller values. Every case that is rerun is defined
/// by the contract, and none is rerun twice.
Mismatch shrink(Mismatch failure, StateMachine& machine, const Rerun& rerun,
                const std::function<bool()>& out_of_budget);

}  // namespace derail::laws::machines
