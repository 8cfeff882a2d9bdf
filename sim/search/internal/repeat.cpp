#include <derail/sim/engine/dice.hpp>
#include <derail/sim/search/internal/last_words.hpp>
#include <derail/sim/search/internal/repeat.hpp>
#include <derail/sim/search/internal/runner.hpp>

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <span>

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

using Trail = Journal<Footprint>;

// Never freed. Only processes that are about to end do this.
void take_for_good(std::size_t size) {
  [[maybe_unused]] void* volatile const taken = std::malloc(size);
}

constexpr std::size_t size_step = 16;

// An allocator keeps small sizes apart, and gives a larger object the hole that fits it best.
std::vector<std::size_t> hole_sizes() {
  constexpr std::size_t largest_small = 1024, largest = 32 << 10;
  std::vector<std::size_t> sizes{size_step};
  while (sizes.back() < largest) {
    sizes.push_back(sizes.back() + (sizes.back() < largest_small ? size_step : sizes.back() / 2));
  }
  return sizes;
}

// A fork repeats its parent's addresses. This leaves holes of many sizes for the next
// allocations to fill, out of order. Each odd pattern is the mirror image of the one before, so
// that two objects of one size change places.
void shuffle_heap(int pattern) {
  constexpr std::size_t bytes_per_size = 8192, fewest_holes = 10;
  constexpr std::size_t most_bytes_filled = std::size_t{8} << 20;
  const bool mirrored = pattern % 2 == 1;
  std::vector<std::size_t> sizes = hole_sizes();
  if (mirrored) std::ranges::reverse(sizes);
  std::vector<void*> holes;
  holes.reserve(bytes_per_size);
  // The heap's own holes would be filled first.
  const struct mallinfo2 heap = mallinfo2();
  const std::size_t unfilled = std::min(heap.fordblks - heap.keepcost, most_bytes_filled);
  for (std::size_t filled = 0; filled < unfilled; filled += 2 * size_step) take_for_good(size_step);

  for (const std::size_t size : sizes) {
    const std::size_t count = std::max(fewest_holes, bytes_per_size / size);
    for (std::size_t i = 0; i < count; ++i) {
      holes.push_back(std::malloc(size));
      take_for_good(size);  // So that holes do not merge.
    }
    const auto alike = std::span(holes).last(count);
    std::ranges::sort(alike, std::less{});
    if (mirrored) std::ranges::reverse(alike);
    Dice dice(hash_name("heap") + size, pattern / 2);
    for (std::size_t i = 1; i < count; ++i) std::swap(alike[i], alike[dice.below(i + 1)]);
  }
  for (void* hole : holes) std::free(hole);
  if (__sanitizer_purge_allocator != nullptr) __sanitizer_purge_allocator();
}

// Gives the run's digest. Every run allocates alike here, which a mirrored heap relies on.
std::uint64_t run_traced(const Target& target, const Job& job, int heap_pattern, Trail& trail) {
  trail.clear();
  shuffle_heap(heap_pattern);
  const Observers observers{.on_step = [&](const Step& step) {
    trail.add({step.digest, step.time, step.node, step.text});
  }};
  const Settings& settings = job.draft.settings;
  const RunResult result =
      job.seed ? run_seed(target.setup(), settings, *target.strategy, *job.seed, observers)
               : simulate(target.setup(), settings, Script{job.draft.decisions, job.matching},
                          observers);
  trail.add({result.digest, Time(result.simulated), "", "the run ends"});
  return result.digest;
}

std::string told(std::uint64_t number, const Footprint& step) {
  return fmt::format("step {} at {}: {}{}{:.300}", number, to_string(step.time), step.node,
                     step.node.empty() ? "" : " ", step.text);
}

std::optional<Failure> compare(const Trail& first, const Trail& second) {
  const Waiting not_a_hang;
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
                              const Trail& first, std::uint64_t digest, bool& in_other_seed) {
  Trail trail;
  for (int round = 0; round < repeats.count; ++round) {
    if (round > 0) {
      in_other_seed = true;
      run_seed(target.setup(), target.settings, *target.strategy,
               (repeats.after_seed - round) % seed_limit);
      in_other_seed = false;
    }
    const std::uint64_t again = run_traced(target, job, round + 1, trail);
    if (auto difference = compare(first, trail)) return difference;
    if (again != digest) return other_digest(digest, again);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Failure> first_difference(const Target& target, const Job& job,
                                        const Repeats& repeats, const Limits& limits,
                                        const Checkpoint& checkpoint) {
  checkpoint();
  Trail steps;
  Child first([&](const Channel& parent) {
    const Watchdog watchdog(limits);
    parent.send(packed(run_traced(target, job, 0, steps)));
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
