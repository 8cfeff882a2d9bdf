#pragma once

#include <derail/laws/components/component.hpp>
#include <derail/laws/machines/internal/machine.hpp>
#include <derail/laws/machines/internal/omissions.hpp>

#include <optional>
#include <string>
#include <vector>

namespace derail::laws::machines {

/// One component's RapidCheck state machine, whose model is the reference.
class StateMachine {
 public:
  /// No case uses the features named in `without`.
  StateMachine(Component component, const std::vector<std::string>& without);

  const Grammar& grammar() const { return grammar_; }

  /// Returns the first case from `case_number` on that the omissions leave something of, and moves
  /// the number past it. Throws InputError if they leave nothing of any case.
  Transcript generate(std::uint64_t seed, std::uint64_t& case_number);

  /// The requests with their replies, or nothing if the contract does not define them all. With
  /// `inspect`, more requests follow that bring the state into view.
  std::optional<Transcript> replay(Requests requests, bool inspect = false);

  /// Returns the requests that are not `dropped`, with their references to each other mended.
  Requests remaining(Transcript original, std::vector<bool> dropped) const;

 private:
  Transcript draw_case(std::uint64_t seed, std::uint64_t case_number);

  Grammar grammar_;
  Omissions omissions_;
  std::unique_ptr<wire::Subject> reference_;
};

}  // namespace derail::laws::machines
