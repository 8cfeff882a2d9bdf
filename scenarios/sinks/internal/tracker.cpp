#include <derail/scenarios/sinks/internal/ledger.hpp>
#include <derail/scenarios/sinks/internal/tracker.hpp>

#include <boost/iterator/function_output_iterator.hpp>

#include <algorithm>

namespace derail::scenarios::sinking {
namespace {

template <class Job>
Job pop(std::deque<Job>& queue) {
  const Job first = queue.front();
  queue.pop_front();
  return first;
}

}  // namespace

Tracker::Tracker(Node& self, const Deployment* deployment)
    : self_(self),
      deployment_(*deployment),
      members_(deployment->workers.size(), {.heard_at = self.now()}),
      seen_whole_(deployment->lanes.size()),
      work_(self),
      to_recover_(deployment->lanes.size()) {
  holders_.reserve(deployment_.lanes.size());
  for (const Lane& lane : deployment_.lanes) {
    holders_.push_back(lane.index % members_.size());
    auto& held = members_[holders_.back()].lanes;
    held.insert(held.end(), lane);
  }
  self.on<Report>([this](const Report& report, Address from) {
    const auto& workers = deployment_.workers;
    hear(report, static_cast<std::size_t>(std::ranges::find(workers, from) - workers.begin()));
  });
  self.on<Record>([this](const Record& request, Address from) {
    to_record_.push_back({request, from});
    work_.notify();
  });
  const Duration patience = deployment_.options.patience;
  self.every("roll call", patience, [this] { replace_silent_workers(); });
  const auto any_lane = [this]() -> LaneRef {
    return deployment_.lanes[self_.choose("lane", deployment_.lanes.size())];
  };
  self.on_operation("handover", deployment_.options.handover_gap,
                    [=, this](int /*id*/) { hand_over(any_lane()); });
  // Windows of any size, which may end inside a range, in a gap or past the partition's end.
  self.on_operation("audit", patience, [=, this](int /*id*/) {
    const LaneRef lane = any_lane();
    const Offset end = deployment_.options.source->peek_end(lane->partition);
    const auto below =
        static_cast<Offset>(self_.choose("window", static_cast<std::size_t>(end) + 3));
    to_audit_.emplace_back(lane, end + 1 - below);
    work_.notify();
  });
  self.spawn("store", [this] { run(); });
}

void Tracker::hear(const Report& report, std::size_t worker) {
  Member& member = members_[worker];
  member.heard_at = self_.now();
  for (const LaneRef lane : report.lanes) {
    if (holders_[lane->index] != worker) self_.send(deployment_.workers[worker], Revoke{lane});
  }
  const auto recover_later = [this](LaneRef lane) { to_recover_.set(lane->index); };
  std::set_difference(member.lanes.begin(), member.lanes.end(), report.lanes.begin(),
                      report.lanes.end(), boost::make_function_output_iterator(recover_later));
  if (to_recover_.any()) work_.notify();
}

bool Tracker::is_silent(std::size_t worker) const {
  return self_.now() - members_[worker].heard_at > deployment_.options.patience;
}

void Tracker::replace_silent_workers() {
  for (std::size_t worker = 0; worker < members_.size(); ++worker) {
    if (!is_silent(worker)) continue;
    const auto abandoned = members_[worker].lanes;
    for (const LaneRef lane : abandoned) {
      deployment_.probes.worker_given_up.reach();
      hand_over(lane);
    }
  }
}

void Tracker::hand_over(LaneRef lane) {
  std::size_t& holder = holders_[lane->index];
  for (std::size_t step = 1; step < members_.size(); ++step) {
    const std::size_t successor = (holder + step) % members_.size();
    if (is_silent(successor)) continue;
    self_.note([&] {
      return fmt::format("hands {} to {}", lane.describe(),
                         self_.name_of(deployment_.workers[successor]));
    });
    self_.send(deployment_.workers[holder], Revoke{lane});
    members_[holder].lanes.erase(lane);
    members_[successor].lanes.insert(lane);
    holder = successor;
    to_recover_.set(lane->index);
    return work_.notify();
  }
}

void Tracker::run() {
  const Duration patience = deployment_.options.patience;
  deployment_.ledger->store_opened();
  while (!(store_ = deployment_.open_store())) self_.sleep(patience / 8);
  store_ = deployment_.parts.wrap_store(store_);

  Time audits_due = self_.now() + patience;
  while (true) {
    if (!to_record_.empty()) record(pop(to_record_));
    if (to_recover_.any()) recover(deployment_.lanes[to_recover_.find_first()]);
    if (!to_audit_.empty()) {
      const auto [lane, up_to] = pop(to_audit_);
      audit(lane, up_to);
    } else if (self_.now() >= audits_due) {
      plan_audits();
      audits_due = self_.now() + 2 * patience;
    } else if (to_record_.empty() && to_recover_.none()) {
      work_.wait(audits_due - self_.now());
    }
  }
}

void Tracker::record(const Received<Record>& request) {
  const Span span = request.message.span;
  const Probes& probes = deployment_.probes;
  probes.from_old_holder.reach_if(request.from != deployment_.workers[holders_[span.lane->index]]);
  seen_whole_[span.lane->index] = 0;
  deployment_.covered_is_written.check(deployment_.ledger->recording(span));
  if (!store_->record(span.lane->key, span.range)) return probes.record_failed.reach();
  deployment_.ledger->recorded(span);
  self_.send(request.from, Recorded{span});
}

void Tracker::recover(LaneRef lane) {
  to_recover_.reset(lane->index);
  const std::optional<Offset> end = deployment_.options.source->end(lane->partition);
  if (!end) return;
  std::optional<Ranges> gaps = read_gaps(lane, *end);
  if (!gaps) return;
  const Probes& probes = deployment_.probes;
  probes.gap_replayed.reach_if(!gaps->empty());
  probes.hole_replayed.reach_if(gaps->size() > 1);
  probes.reopened.reach_if(self_.restarts() > 0 && !gaps->empty() && gaps->front().end < *end);
  self_.send(deployment_.workers[holders_[lane->index]], Assign{lane, std::move(*gaps), *end});
}

// As a monitor of lag would, it reads each lane until that has shown no gap.
void Tracker::plan_audits() {
  const auto ends = deployment_.options.source->ends();
  if (!ends) return;
  for (const Lane& lane : deployment_.lanes) {
    const Offset end = (*ends)[lane.partition];
    if (seen_whole_[lane.index] < end) to_audit_.emplace_back(lane, end);
  }
}

void Tracker::audit(LaneRef lane, Offset up_to) {
  if (const auto covered = store_->covered(lane->key)) {
    deployment_.probes.out_of_order.reach_if(covered->size() > 1);
    deployment_.gaps_are_exact.check(deployment_.ledger->saw_covered(lane, *covered));
  }
  read_gaps(lane, up_to);
}

std::optional<Ranges> Tracker::read_gaps(LaneRef lane, Offset up_to) {
  auto gaps = store_->gaps(lane->key, up_to);
  if (!gaps) {
    deployment_.probes.read_failed.reach();
    return std::nullopt;
  }
  deployment_.gaps_are_exact.observe(lane->index, up_to);
  for (const Range gap : *gaps) deployment_.gaps_are_exact.observe(gap.start, gap.end);
  deployment_.gaps_are_exact.check(deployment_.ledger->saw_gaps(lane, up_to, *gaps));
  if (gaps->empty()) seen_whole_[lane->index] = std::max(seen_whole_[lane->index], up_to);
  return std::move(*gaps);
}

}  // namespace derail::scenarios::sinking
