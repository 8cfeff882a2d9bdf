#pragma once

#include <derail/sim/world/run.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace derail::detail {

/// The part of a case that shrinking changes.
struct Draft {
  Settings settings;
  std::vector<Decision> decisions;
};

/// One run to make.
struct Job {
  /// When its trial is to have the decisions that it took.
  enum class Record { never, on_failure, always };

  const Draft& draft;  ///< Not a copy: that of a long run has millions of decisions.
  Matching matching = Matching::by_index;
  std::optional<std::uint64_t> seed;  ///< Rolls the decisions instead.
  bool traced = false;
  Record record = Record::never;
};

/// What a world allows, so that shrinking invents no fault that a search could not have made.
struct Cast {
  struct Member {
    std::string name;
    bool spared = false;
  };

  std::vector<Member> nodes;
  bool may_partition = false;
  Duration least_latency{}, least_call_latency{};
};

/// What came of a Job.
struct Trial {
  std::optional<Failure> failure;
  std::vector<Decision> taken;
  std::vector<UnusedDecision> unused;
  Cast cast;
  std::vector<Time> instants;  ///< Of a traced run: when its steps were.
  std::uint64_t events = 0;
  std::string refusal;  ///< Why the world would not run with these settings, if so.
};

/// Called before each run and now and then during one. It throws to give the run up.
using Checkpoint = std::function<void()>;

}  // namespace derail::detail
