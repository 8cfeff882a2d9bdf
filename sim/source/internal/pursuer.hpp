#pragma once

#include <derail/sim/engine/internal/draw_counts.hpp>
#include <derail/sim/source/pursuit.hpp>
#include <derail/sim/world/decisions/internal/source.hpp>

#include <optional>
#include <vector>

namespace derail::detail {

/// Counts the nodes of the largest group that run the same code and are not spared.
std::size_t most_replicas(const Roster& nodes);

/// Carries out a Pursuit. Its strikes are plain timed faults, so a case needs none of this.
class Pursuer {
 public:
  Pursuer(const Pursuit& pursuit, const WorldView& world, std::uint64_t seed);

  void see(const Sign& sign);

 private:
  using Cue = Pursuit::Cue;
  using Blow = Pursuit::Blow;

  struct Watched {
    Time struck_until{};
    /// Its latest burst of messages to nodes that are not spared.
    std::optional<Time> burst_at;
    const Process* burst_first_to = nullptr;
    bool burst_is_broadcast = false;
    bool has_sent = false;
  };

  void see_message(const Sign& sign);
  void see_cue(const Process& node, Cue cue, std::uint64_t family = 0);
  [[nodiscard]] Duration roll_usual_length() const;
  void strike(Duration delay);
  [[nodiscard]] std::vector<Address> others(bool only_peers) const;
  [[nodiscard]] bool is_struck(const Process& node) const;

  Pursuit pursuit_;
  WorldView world_;
  Dice dice_;
  Duration hop_;
  std::optional<Blow> blow_;  ///< It is empty if the world allows none.
  std::vector<Watched> nodes_;
  DrawCounts lines_seen_;

  std::uint64_t cue_rank_ = 0;  ///< The run's cue is the one of highest rank so far.
  const Process* target_ = nullptr;
  int streak_ = 0;
  Duration usual_length_{};
  Time due_{};
  std::uint32_t strikes_ = 0;
  std::array<Time, 2> latest_ends_{};  ///< Those of the two strikes that end last, in order.
};

}  // namespace derail::detail
