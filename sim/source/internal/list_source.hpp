#pragma once

#include <derail/sim/source/internal/layer.hpp>

#include <unordered_map>

namespace derail::detail {

/// Answers from a list of decisions, and leaves all that it does not list to the source below.
class ListSource final : public Layer {
 public:
  ListSource(const DecisionList& list, Source& rest);

  [[nodiscard]] bool may_differ(Kind kind) const override;
  Answer decide(const Draw& draw) override;
  std::vector<TimedOperation> operations(const Site& site, const Load& load) override;
  std::vector<TimedFault> timed_faults(const Routes& routes) override;
  [[nodiscard]] std::optional<Time> horizon() const override;
  void took(const std::function<Decision()>& describe) override;

  /// The listed decisions that the run has not taken.
  [[nodiscard]] std::vector<UnusedDecision> unused() const;

 private:
  struct Use {
    bool taken = false;
    std::string misfit;
  };

  struct Stream {
    std::vector<std::size_t> listed;  ///< Positions in the list, in the order of matching.
    std::size_t next_by_time = 0;
    std::unordered_map<std::uint32_t, std::size_t> by_index;
    DrawTime last;
  };

  [[nodiscard]] DrawTime listed_time(std::size_t position) const;
  std::optional<std::size_t> match(Stream& stream, std::uint32_t index) const;

  const DecisionList& list_;
  Kinds kinds_;
  std::unordered_map<std::uint64_t, Stream> streams_;  // These are never iterated.
  std::vector<Use> uses_;
};

}  // namespace derail::detail
