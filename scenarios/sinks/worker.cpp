#include <derail/scenarios/sinks/worker.hpp>

#include <algorithm>

namespace derail::scenarios::sinking {

Worker::Worker(Node& self, const Deployment* deployment)
    : self_(self),
      deployment_(*deployment),
      port_(self, *deployment),
      longest_span_(deployment->options.longest_span),
      assigned_(self) {
  port_.on_assign([this](const Assign& assignment) {
    if (!next_.contains(assignment.lane)) take(assignment);
  });
  port_.on_revoke([this](LaneRef lane) {
    if (next_.contains(lane)) release(lane);
  });
  self.on<Recorded>([this](const Recorded& answer) { hear(answer); });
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
    const Offset longest = std::min(length_of(range), longest_span_);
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
    if (!next_.contains(span.lane)) continue;
    if (length_of(span.range) > longest_span_) {
      enqueue(span.lane, span.range);
    } else {
      queue_.push_back(span);
    }
  }
  --writers_;
}

bool Worker::copy(Span span) {
  // A crash is cheaper to simulate while the task holds nothing, so the records go before it waits.
  if (auto records = deployment_.options.source->fetch(span);
      !records || !put(span, std::move(*records))) {
    return false;
  }
  record(span);
  return true;
}

bool Worker::put(Span span, std::string records) {
  const PutResult result = port_.put(span, deployment_.parts.name_object(span), std::move(records));
  if (result == PutResult::too_large) {
    longest_span_ = std::min(longest_span_, (length_of(span.range) + 1) / 2);
  }
  return result == PutResult::durable;
}

void Worker::record(Span span) {
  const Duration patience = deployment_.options.patience;
  if (idle_waiters_.empty()) idle_waiters_.emplace_back(self_);
  const auto waiter = idle_waiters_.begin();
  waiters_.splice(waiters_.end(), idle_waiters_, waiter);
  waiter->span = span;
  for (Duration wait = patience / 2; waiter->span; wait = std::min(2 * wait, 4 * patience)) {
    self_.send(deployment_.tracker, Record{span});
    waiter->answered.wait(wait);
  }
  idle_waiters_.splice(idle_waiters_.end(), waiters_, waiter);
}

void Worker::hear(const Recorded& answer) {
  for (Waiter& waiter : waiters_) {
    if (waiter.span != answer.span) continue;
    waiter.span.reset();
    waiter.answered.notify();
  }
}

}  // namespace derail::scenarios::sinking
