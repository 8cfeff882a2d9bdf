#include <derail/sim/isolation/internal/heap.hpp>
#include <derail/sim/shrink/internal/repeat.hpp>
#include <derail/sim/shrink/internal/runner.hpp>

#include <fmt/format.h>

namespace derail::detail {

/// A step, or the end of its run.
struct Footprint {
  std::uint64_t digest = 0;
  Time time{};
  std::string node, text;

  bool operator==(const Footprint&) const = default;
};

namespace {

using Trail = SharedLog<Footprint>;

// Gives the run's digest. Every run allocates alike here, which a mirrored heap relies on.
std::uint64_t run_traced(const Target& target, const Job& job, const Limits& limits,
                         std::uint64_t heap_pattern, Trail& trail) {
  trail.clear();
  shuffle_heap(heap_pattern);
  const Watchdog watchdog(limits);
  const Observers observers{.on_step = [&](const Step& step) {
    trail.add({step.digest, step.time, step.node, step.text});
  }};
  const RunResult result = run_job(target, target.setup(), job, observers);
  trail.add({result.digest, Time(result.simulated), "", "the run ends"});
  return result.digest;
}

std::string told(std::uint64_t number, const Footprint& step) {
  return fmt::format("step {} at {}: {}{}{:.300}", number, to_string(step.time), step.node,
                     step.node.empty() ? "" : " ", step.text);
}

std::optional<Failure> compare(const Trail& first, const Trail& second) {
  Unpacker firsts = first.reader(), seconds = second.reader();
  Footprint previous;
  for (std::uint64_t number = 1; !firsts.empty() && !seconds.empty(); ++number) {
    auto expected = firsts.take<Footprint>();
    const auto actual = seconds.take<Footprint>();
    if (actual == expected) {
      previous = std::move(expected);
      continue;
    }
    Failure difference = nondeterminism(told(number, expected), told(number, actual));
    difference.time = actual.time;
    difference.node = actual.node;
    if (Violation& found = difference.violation; found.expected == found.actual) {
      found.actual = "the same, but with another value noted, observed or chosen";
      if (number > 1) found.actual += " since " + told(number - 1, previous);
    }
    return difference;
  }
  return std::nullopt;
}

Failure other_digest(std::uint64_t expected, std::uint64_t actual) {
  return nondeterminism(fmt::format("the digest {:016x} of an earlier run", expected),
                        fmt::format("the digest {:016x}", actual));
}

std::optional<Failure> repeat(const Target& target, const Job& job, const Repeats& repeats,
                              const Limits& limits, const Trail& first, std::uint64_t digest,
                              bool& in_other_seed) {
  Trail trail;
  for (int round = 0; round < repeats.count; ++round) {
    in_other_seed = round > 0;
    if (in_other_seed) {
      const Watchdog watchdog(limits);
      run_seed(target.setup(), target.settings, *target.strategy,
               (repeats.after_seed - round) % seed_limit);
    }
    in_other_seed = false;
    const std::uint64_t pattern = 2 * repeats.after_seed + round + 1;
    const std::uint64_t again = run_traced(target, job, limits, pattern, trail);
    if (auto difference = compare(first, trail)) return difference;
    if (again != digest) return other_digest(digest, again);
  }
  return std::nullopt;
}

// How much memory a run adds depends on the heap that it finds, so passing that limit shows no
// difference. The search judges memory.
std::optional<Failure> unexpected_end(Child& child) {
  const Failure death = cause_of_death(child);
  if (death.law == memory_law) return std::nullopt;
  return nondeterminism("the run to end, as it did before", headline(death));
}

}  // namespace

std::optional<Failure> first_difference(const Target& target, const Job& job,
                                        const Repeats& repeats, const Limits& limits,
                                        const Checkpoint& checkpoint) {
  checkpoint();
  Trail steps;
  Child first([&](const Channel& parent) {
    parent.send(packed(run_traced(target, job, limits, 2 * repeats.after_seed, steps)));
  });
  const auto answer = await_message(first, checkpoint);
  if (!answer) {
    auto difference = unexpected_end(first);
    return repeats.digest ? std::move(difference) : std::nullopt;
  }
  const auto digest = Unpacker(*answer).take<std::uint64_t>();

  const Shared<bool> in_other_seed;
  Child second([&](const Channel& parent) {
    parent.send(packed(repeat(target, job, repeats, limits, steps, digest, *in_other_seed)));
  });
  if (const auto verdict = await_message(second, checkpoint)) {
    if (auto difference = Unpacker(*verdict).take<std::optional<Failure>>()) return difference;
  } else if (!*in_other_seed) {
    if (auto difference = unexpected_end(second)) return difference;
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
