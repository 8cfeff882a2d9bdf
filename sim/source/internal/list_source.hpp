#pragma once

#include <derail/sim/source/internal/layer.hpp>
#include <derail/sim/source/internal/noise.hpp>

#include <unordered_map>

namespace derail::detail {

/// Answers from a list of decisions and its lines of noise. It leaves the rest to the source below.
class ListSource final : public Layer {
 public:
  ListSource(const DecisionList& list, Source& rest);

  void begin(const WorldView& world) override;
  [[nodiscard]] bool may_differ(Kind kind) const override;
  Answer decide(const Draw& draw) override;
  std::vector<TimedOperation> operations(const Site& site, const Load& load) override;
  std::vector<TimedFault> timed_faults(const Routes& routes) override;
  [[nodiscard]] std::optional<Time> horizon() const override;
  void took(const std::function<Decision()>& describe) override;

  /// The listed decisions that the run has not taken.
  [[nodiscard]] std::vector<UnusedDecision> unused() const;
  [[nodiscard]] const Noise& noise() const { return noise_; }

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
    bool is_noise = false;
    /// How far the index of the latest entry that matched by time lay above that of its draw.
    std::int64_t index_shift = 0;
  };

  [[nodiscard]] DrawTime listed_time(std::size_t position) const;
  /// `previous` is the time of the stream's draw before this one.
  std::optional<std::size_t> match(Stream& stream, std::uint32_t index, Time previous) const;
  /// Gives how many waiting entries to pass over, or nothing if none belongs to this draw.
  [[nodiscard]] std::optional<std::size_t> match_by_time(const Stream& stream, std::uint32_t index,
                                                         Time previous) const;

  const DecisionList& list_;
  Noise noise_;
  Kinds kinds_;
  std::unordered_map<std::uint64_t, Stream> streams_;  // These are never iterated.
  std::vector<Use> uses_;
};

}  // namespace derail::detail
