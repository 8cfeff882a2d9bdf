#include <derail/sim/engine/dice.hpp>
#include <derail/sim/search/internal/repeat.hpp>
#include <derail/sim/search/internal/runner.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

extern "C" [[gnu::weak]] void __sanitizer_purge_allocator();

namespace derail::detail {

/// A step, or the end of its run.
struct Footprint {
  std::uint64_t digest = 0;
  Time time{};
  std::string node, text;

  bool operator==(const Footprint&) const = default;
};

static void fields(auto& archive, Footprint& print) {
  archive(print.digest, print.time, print.node, print.text);
}

namespace {

// A fork repeats its parent's addresses. This leaves holes of every small size for the next
// allocations to fill, out of order. Each odd round has the reverse order of the one before,
// so that any two objects change places in one of them.
void shuffle_heap(int round) {
  constexpr std::size_t largest = 1024, size_step = 16, bytes_per_size = 8192, fewest_holes = 12;
  Dice dice(hash_name("heap"), round / 2);
  std::vector<void*> holes;
  holes.reserve(bytes_per_size);
  for (std::size_t size = size_step; size <= largest; size += size_step) {
    for (std::size_t left = std::max(fewest_holes, bytes_per_size / size); left > 0; --left) {
      holes.push_back(std::malloc(size));
      std::swap(holes.back(), holes[dice.below(holes.size())]);
      // Never freed, so that holes do not merge. This process is about to end.
      [[maybe_unused]] void* volatile const wall = std::malloc(size);
    }
  }
  if (round % 2 == 1) std::ranges::reverse(holes);
  for (void* hole : holes) std::free(hole);
  if (__sanitizer_purge_allocator != nullptr) __sanitizer_purge_allocator();
}

std::uint64_t run_traced(const Target& target, const Job& job,
                         const std::function<void(const Footprint&)>& see) {
  const Observers observers{
      .on_step = [&](const Step& step) { see({step.digest, step.time, step.node, step.text}); }};
  const Settings& settings = job.draft.settings;
  const RunResult result =
      job.seed ? run_seed(target.setup(), settings, *target.strategy, *job.seed, observers)
               : simulate(target.setup(), settings, Script{job.draft.decisions, job.matching},
                          observers);
  see({result.digest, Time(result.simulated), "", "the run ends"});
  return result.digest;
}

std::string told(std::uint64_t number, const Footprint& step) {
  return fmt::format("step {} at {}: {}{}{:.300}", number, to_string(step.time), step.node,
                     step.node.empty() ? "" : " ", step.text);
}

// Holds a run's steps against those of the first run.
class Comparison {
 public:
  explicit Comparison(const Journal<Footprint>& first) : rest_(first.reader()) {}

  void see(const Footprint& step) {
    if (difference || rest_.empty()) return;
    Footprint expected = rest_.take<Footprint>();
    ++number_;
    if (step != expected) {
      difference = nondeterminism(told(number_, expected), told(number_, step));
      difference->time = step.time;
      difference->node = step.node;
      if (Violation& found = difference->violation; found.expected == found.actual) {
        found.actual = "the same, but with another value noted, observed or chosen";
        if (number_ > 1) found.actual += " since " + told(number_ - 1, previous_);
      }
    }
    previous_ = std::move(expected);
  }

  std::optional<Failure> difference;

 private:
  Unpacker rest_;
  Footprint previous_;
  std::uint64_t number_ = 0;
};

Failure other_digest(std::uint64_t expected, std::uint64_t actual) {
  return nondeterminism(fmt::format("the digest {:016x} of an earlier run", expected),
                        fmt::format("the digest {:016x}", actual));
}

std::optional<Failure> repeat(const Target& target, const Job& job, const Repeats& repeats,
                              const Journal<Footprint>& first, std::uint64_t digest,
                              bool& in_other_seed) {
  for (int round = 0; round < repeats.count; ++round) {
    if (round > 0) {
      in_other_seed = true;
      run_seed(target.setup(), target.settings, *target.strategy,
               (repeats.after_seed - round) % seed_limit);
      in_other_seed = false;
    }
    shuffle_heap(round);
    Comparison comparison(first);
    const auto again =
        run_traced(target, job, [&](const Footprint& step) { comparison.see(step); });
    if (comparison.difference) return comparison.difference;
    if (again != digest) return other_digest(digest, again);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Failure> first_difference(const Target& target, const Job& job,
                                        const Repeats& repeats, const Limits& limits,
                                        const Checkpoint& checkpoint) {
  checkpoint();
  Journal<Footprint> steps;
  Child first([&](const Channel& parent) {
    const Watchdog watchdog(limits);
    parent.send(packed(run_traced(target, job, [&](const Footprint& step) { steps.add(step); })));
  });
  const auto ended = [](Child& child) {
    return nondeterminism("the run to end, as it did before", headline(cause_of_death(child)));
  };
  const auto answer = await_message(first, checkpoint);
  if (!answer) {
    Failure died = ended(first);
    return repeats.digest ? std::optional(std::move(died)) : std::nullopt;
  }
  const auto digest = Unpacker(*answer).take<std::uint64_t>();

  const Shared<bool> in_other_seed;
  Child second([&](const Channel& parent) {
    const Watchdog watchdog(limits);
    parent.send(packed(repeat(target, job, repeats, steps, digest, *in_other_seed)));
  });
  if (const auto verdict = await_message(second, checkpoint)) {
    if (auto difference = Unpacker(*verdict).take<std::optional<Failure>>()) return difference;
  } else if (!*in_other_seed) {
    return ended(second);
  }
  if (repeats.digest.value_or(digest) != digest) return other_digest(*repeats.digest, digest);
  return std::nullopt;
}

Failure nondeterminism(std::string expected, std::string actual) {
  return {.law = std::string(determinism_law),
          .violation = {std::string(nondeterminism_cause), std::move(expected), std::move(actual)}};
}

std::string headline(const Failure& failure) {
  return fmt::format("a break of \"{}\": {}", failure.law, failure.violation.cause);
}

}  // namespace derail::detail
