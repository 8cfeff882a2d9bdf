#include <derail/assert.hpp>
#include <derail/sim/campaign/internal/seed_queue.hpp>

#include <algorithm>

namespace derail::campaign {
namespace {

/// A worker gives up on the rest of a batch once it has taken this many times its slice.
constexpr double overrun = 2;

}  // namespace

SeedQueue::SeedQueue(const Request& request, const ShardRecord& shard) : jobs_(request.jobs) {
  const Span all = positions_of(request, shard.first_seed);
  for (const TargetRecord& target : shard.targets) {
    lanes_.push_back(
        {.left = target.done.missing_from(all),
         .frontier = target.done.empty() ? all.begin + 1 : target.done.spans().back().end,
         .has_run = !target.done.empty(),
         .spent = target.results.totals.cpu,
         .limits = request.limits});
  }
}

std::uint64_t SeedQueue::available(const Lane& lane) const {
  if (lane.left.empty() || (scope_ == Scope::first_runs && lane.has_run)) return 0;
  const Span lowest = lane.left.spans().front();
  if (scope_ == Scope::all) return lowest.size();
  return std::clamp(lane.frontier, lowest.begin, lowest.end) - lowest.begin;
}

std::optional<Batch> SeedQueue::take(Seconds slice) {
  Lane* lane = nullptr;
  for (Lane& other : lanes_) {
    if (available(other) > 0 && (lane == nullptr || other.spent < lane->spent)) lane = &other;
  }
  if (lane == nullptr) return std::nullopt;

  const auto fitting = static_cast<std::uint64_t>(slice / std::max<Seconds>(lane->pace, 1us));
  // The last seeds are spread over all jobs.
  const std::uint64_t part = (available(*lane) + jobs_ - 1) / jobs_;
  const Span positions = lane->left.take(std::min({fitting + 1, lane->most_runs, part}));
  lane->frontier = std::max(lane->frontier, positions.end);
  lane->spent += slice;  // Until it is settled, so that jobs which are idle together spread out.
  return Batch{static_cast<std::size_t>(lane - lanes_.data()), positions, slice * overrun,
               lane->limits};
}

void SeedQueue::settle(const Batch& batch, Span done, Seconds took) {
  DERAIL_ASSERT(batch.positions.begin <= done.begin && done.end <= batch.positions.end);
  Lane& lane = lanes_[batch.target];
  lane.left.add({batch.positions.begin, done.begin});
  lane.left.add({done.end, batch.positions.end});
  lane.has_run = lane.has_run || done.size() > 0;
  lane.spent += took - batch.time / overrun;

  const std::uint64_t reached = done.end - batch.positions.begin;
  lane.pace = took / std::max<std::uint64_t>(reached, 1);
  // A crash wastes the runs before it, so batches stay short where crashes are common.
  lane.most_runs = done == batch.positions ? std::max(lane.most_runs, 8 * reached)
                                           : std::max<std::uint64_t>(reached, 1);
}

bool SeedQueue::empty() const {
  return std::ranges::all_of(lanes_, [&](const Lane& lane) { return available(lane) == 0; });
}

void SeedQueue::expect_hangs(std::size_t target) {
  Duration& limit = lanes_[target].limits.hang;
  limit = std::min(limit, known_hang_limit);
}

}  // namespace derail::campaign
