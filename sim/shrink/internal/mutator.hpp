#pragma once

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/shrink/internal/edits.hpp>

#include <map>
#include <optional>
#include <vector>

namespace derail::detail {

/// Makes random changes to drafts of one world. Its dice are fixed, so they are the same each time.
class Mutator {
 public:
  using Filter = std::function<bool(const Decision&)>;

  /// The ways to make a draft shorter.
  enum class Cut {
    between_alike,  ///< All from one fault or operation up to a later one of its kind goes.
    stretch,        ///< All in some stretch of time goes, with that time.
    faults,
    operations,
    noise,
    group,       ///< A stream or a parameter goes, or all streams that end alike.
    fold_noise,  ///< One line of noise stands for all streams that end alike.
    nothing,
  };

  /// A draft that has been changed, and the time from which its run differs.
  struct Mutant {
    Draft draft;
    Time from{};
  };

  /// `draws` are those of a run in this world.
  Mutator(WorldFacts world, const std::vector<Decision>& draws, std::uint64_t seed);

  /// Gives nothing if the draft has nothing to cut in this way.
  std::optional<Mutant> cut(const Draft& draft, Cut how);
  /// Makes one small change that may repair a cut: to a time, a length, a seed, or who is who.
  void vary(Mutant& mutant);
  /// Swaps two nodes in some of the decisions, if they are peers.
  void swap(Draft& draft, const std::string& one, const std::string& other, const Filter& which);

  Dice dice;

 private:
  std::optional<Mutant> cut_between_alike(const Draft& draft);
  std::optional<Mutant> cut_stretch(const Draft& draft);
  Mutant spliced(const Draft& draft, Time from, Time to);
  std::optional<Mutant> cut_some(const Draft& draft, const Filter& filter);
  std::optional<Mutant> cut_group(const Draft& draft);
  std::optional<Mutant> fold_noise(const Draft& draft);

  bool swap_peers(Mutant& mutant);
  bool reseed(Mutant& mutant);
  bool shift(Mutant& mutant);
  bool resize(Mutant& mutant);
  bool choose_anew(Mutant& mutant);

  /// Gives the position of one that passes, or nothing if there is none.
  std::optional<std::size_t> pick(const Draft& draft, const Filter& filter);
  /// The same, but mostly one that comes soon after the mutant's change.
  std::optional<std::size_t> pick_after(const Mutant& mutant, const Filter& filter);
  /// From a fraction of a latency to a good part of the run, each order of magnitude alike.
  Duration some_time(const Draft& draft);
  std::int64_t some_seed();

  WorldFacts world_;
  std::vector<Decision> calls_;  ///< There is one for each stream.
  std::vector<Decision> seeds_;  ///< These are the draws of seeds, listed or not.
  std::map<std::pair<std::string, std::string>, Renaming> swaps_;
};

}  // namespace derail::detail
