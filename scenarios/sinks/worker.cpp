#include <derail/scenarios/sinks/internal/ledger.hpp>
#include <derail/scenarios/sinks/worker.hpp>

#include <algorithm>

namespace derail::scenarios::sinking {

Address add_usual_worker(World& world, std::string_view name, const Deployment* deployment) {
  return world.add_node<Worker>(name, deployment);
}

Worker::Worker(Node& self, const Deployment* deployment)
    : self_(self), deployment_(*deployment), assigned_(self), answered_(self) {
  self.on<Assign>([this](const Assign& assignment) {
    if (!next_.contains(assignment.lane)) take(assignment);
  });
  self.on<Revoke>([this](const Revoke& order) {
    if (next_.contains(order.lane)) release(order.lane);
  });
  self.on<Recorded>([this](const Recorded& answer) {
    for (std::optional<Span>& span : awaited_) {
      if (span && answers(answer, *span)) span.reset();
    }
    answered_.notify();
  });
  report();
  self.every("report", deployment_.options.patience / 2, [this] { report(); });
  self.spawn("reader", [this] { follow_source(); });
}

void Worker::report() {
  Report report;
  report.lanes.reserve(next_.size());
  for (const auto& [lane, next] : next_) report.lanes.push_back(lane);
  self_.send(deployment_.tracker, std::move(report));
}

void Worker::take(const Assign& assignment) {
  next_[assignment.lane] = assignment.up_to;
  for (const Range gap : assignment.gaps) enqueue(assignment.lane, gap);
  assigned_.notify();
}

void Worker::release(LaneRef lane) {
  next_.erase(lane);
  const auto dropped = std::erase_if(queue_, [&](Span span) { return span.lane == lane; });
  deployment_.probes.handed_over_busy.reach_if(dropped > 0);
}

void Worker::enqueue(LaneRef lane, Range range) {
  while (range.start < range.end) {
    const Offset longest = std::min(range.end - range.start, deployment_.options.longest_span);
    const auto cut = self_.choose("shorter span", static_cast<std::size_t>(longest));
    const Offset end = range.start + longest - static_cast<Offset>(cut);
    queue_.push_back({lane, {std::exchange(range.start, end), end}});
    if (writers_ == deployment_.options.writers) continue;
    ++writers_;
    self_.spawn("writer", [this] { write_spans(); });
  }
}

void Worker::follow_source() {
  const Duration patience = deployment_.options.patience;
  for (Duration pause = patience / 8;; pause = std::min(2 * pause, patience)) {
    while (next_.empty()) assigned_.wait();
    self_.sleep(pause);
    const auto ends = deployment_.options.source->ends();
    if (!ends) continue;
    for (auto& [lane, next] : next_) {
      const Offset end = (*ends)[lane->partition];
      if (end <= next) continue;
      enqueue(lane, {std::exchange(next, end), end});
      pause = patience / 16;
    }
  }
}

void Worker::write_spans() {
  while (!queue_.empty()) {
    const Span span = queue_.front();
    queue_.pop_front();
    if (copy(span)) continue;
    self_.sleep(deployment_.options.patience / 8);
    if (next_.contains(span.lane)) queue_.push_back(span);
  }
  --writers_;
}

bool Worker::copy(Span span) {
  std::optional<std::string> records = deployment_.options.source->fetch(span);
  if (!records || !put(span, std::move(*records))) return false;
  record(span);
  return true;
}

bool Worker::put(Span span, std::string records) {
  const Sink& sink = *deployment_.sinks[span.lane->sink];
  const std::string name = deployment_.parts.name_object(span);
  deployment_.probes.written_again.reach_if(deployment_.ledger->has_object(span.lane, name));
  const bool done = sink.put(self_, name, {span.range, std::move(records)});
  deployment_.covered_is_written.check(deployment_.ledger->inspect(span.lane, sink, name));
  deployment_.probes.put_failed.reach_if(!done);
  return done;
}

void Worker::record(Span span) {
  const Duration patience = deployment_.options.patience;
  const auto awaited = awaited_.emplace(awaited_.end(), span);
  for (Duration wait = patience / 2; *awaited; wait = std::min(2 * wait, 4 * patience)) {
    self_.send(deployment_.tracker, Record{span});
    const Time deadline = self_.now() + wait;
    while (*awaited && self_.now() < deadline) answered_.wait(deadline - self_.now());
  }
  awaited_.erase(awaited);
}

bool Worker::answers(const Recorded& answer, Span awaited) const { return answer.span == awaited; }

}  // namespace derail::scenarios::sinking
