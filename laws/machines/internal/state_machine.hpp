#pragma once

#include <derail/laws/components/component.hpp>
#include <derail/laws/machines/internal/machine.hpp>

#include <optional>

namespace derail::laws::machines {

/// One component's RapidCheck state machine, whose model is the reference.
class StateMachine {
 public:
  explicit StateMachine(Component component);

  const Grammar& grammar() const { return grammar_; }

  Transcript generate(std::uint64_t seed, std::uint64_t case_number);

  /// The requests with their replies, or nothing if the contract does not define them all.
  std::optional<Transcript> replay(Requests requests);

 private:
  Grammar grammar_;
  std::unique_ptr<wire::Subject> reference_;
};

}  // namespace derail::laws::machines
