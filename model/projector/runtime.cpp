#include <derail/model/projector/runtime.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <thread>

namespace derail::projector {

Host system_host() {
  return {
      [] {
        return std::chrono::floor<Timestamp>(std::chrono::system_clock::now().time_since_epoch());
      },
      [](std::chrono::milliseconds duration) { std::this_thread::sleep_for(duration); },
      [](std::string_view id, const Error& error) {
        fmt::print(stderr, "{}: {} failed: {}\n", id, error.at, error.message);
      }};
}

Runtime::Runtime(HotStore& hot_store, std::vector<std::shared_ptr<Projector>> projectors, Host host,
                 RuntimeOptions options)
    : hot_store_(hot_store),
      projectors_(std::move(projectors)),
      host_(std::move(host)),
      options_(options),
      last_prune_(host_.now()) {}

void Runtime::step() {
  bool idle = true;
  for (const auto& projector : projectors_) {
    const auto consumed = projector->project_batch(options_.limit, host_.now());
    if (!consumed) {
      host_.report(projector->id(), consumed.error());
    } else if (*consumed > 0) {
      idle = false;
    }
  }
  prune_if_due();
  if (idle) host_.sleep(options_.idle_sleep);
}

void Runtime::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) step();
}

void Runtime::prune_if_due() {
  const Timestamp now = host_.now();
  // A clock that jumps back delays pruning by one interval at most.
  last_prune_ = std::min(last_prune_, now);
  if (projectors_.empty() || !has_elapsed(options_.prune_interval, last_prune_, now)) return;
  last_prune_ = now;

  ChangeSeq watermark = end_of_log;
  for (const auto& projector : projectors_) watermark = std::min(watermark, projector->cursor());
  const Stored<std::size_t> pruned = hot_store_.prune(watermark);
  if (!pruned) host_.report("runtime", {"prune", pruned.error().message});
}

}  // namespace derail::projector
