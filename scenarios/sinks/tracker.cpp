#include <derail/scenarios/sinks/tracker.hpp>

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
      port_(self, *deployment),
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
  port_.on_report([this](const Report& report, std::size_t worker) { hear(report, worker); });
  self.on<Record>([this](const Record& request, Address from) {
    to_record_.push_back({request, from});
    work_.notify();
    open_connection();
  });
  self.on<Inquire>([this](const Inquire& inquiry, Address from) {
    to_answer_.push_back({inquiry, from});
    work_.notify();
  });
  self.every("roll call", deployment_.options.patience, [this] { replace_silent_workers(); });
  port_.on_handover([this](LaneRef lane) { hand_over(lane); });
  port_.on_audit([this](LaneRef lane, Offset up_to) {
    to_audit_.emplace_back(lane, up_to);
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

bool Tracker::open_store() {
  OpenedCoverage opened = port_.open_store();
  if (opened) {
    store_ = std::move(*opened);
  } else {
    report(opened.error());
  }
  return opened.has_value();
}

void Tracker::run() {
  const Duration patience = deployment_.options.patience;
  while (!open_store()) self_.sleep(patience / 8);

  Time audits_due = self_.now() + patience;
  while (true) {
    if (!to_record_.empty()) record_next();
    if (to_recover_.any()) recover_next();
    if (!to_answer_.empty()) answer_next_inquiry();
    if (!to_audit_.empty()) {
      const auto [lane, up_to] = pop(to_audit_);
      audit(lane, up_to);
    } else if (self_.now() >= audits_due) {
      plan_audits();
      audits_due = self_.now() + 2 * patience;
    } else if (to_record_.empty() && to_recover_.none() && to_answer_.empty()) {
      work_.wait(audits_due - self_.now());
    }
  }
}

void Tracker::open_connection() {
  if (!store_ || connections_ == deployment_.options.connections) return;
  ++connections_;
  self_.spawn("connection", [this] {
    while (!to_record_.empty()) record_next();
    --connections_;
  });
}

void Tracker::record_next() {
  const auto [request, from] = pop(to_record_);
  const std::size_t lane = request.span.lane->index;
  deployment_.probes.from_old_holder.reach_if(from != deployment_.workers[holders_[lane]]);
  seen_whole_[lane] = 0;
  record(request.span, from);
}

void Tracker::record(Span span, Address from) {
  const coverage::Status status = store_->record(span.lane->key, span.range);
  if (!status) return report(status.error());
  port_.confirm(from, span);
}

void Tracker::recover_next() {
  const std::size_t lane = to_recover_.find_first();
  to_recover_.reset(lane);
  recover(deployment_.lanes[lane]);
}

void Tracker::recover(LaneRef lane) {
  const std::optional<Offset> end = deployment_.options.source->end(lane->partition);
  if (!end) return;
  std::optional<Ranges> gaps = read_gaps(lane, *end);
  if (!gaps) return;
  const Probes& probes = deployment_.probes;
  probes.gap_replayed.reach_if(!gaps->empty());
  probes.hole_replayed.reach_if(gaps->size() > 1);
  probes.reopened.reach_if(self_.restarts() > 0 && !gaps->empty() && gaps->front().end < *end);
  port_.assign(holders_[lane->index], {lane, std::move(*gaps), *end});
}

void Tracker::answer_next_inquiry() {
  const auto [inquiry, from] = to_answer_.back();
  to_answer_.pop_back();
  if (std::optional<Ranges> covered = read_covered(inquiry.lane)) {
    self_.send(from, Covered{inquiry.lane, std::move(*covered)});
  }
}

void Tracker::report(const coverage::Error& error) {
  if (!deployment_.options.damage) return;
  if (!error.is_damage) return self_.disk().report_error(error.message);
  deployment_.probes.store_damaged.reach();
  self_.disk().stop_loudly(error.message);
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
  read_covered(lane);
  read_gaps(lane, up_to);
}

std::optional<Ranges> Tracker::read_covered(LaneRef lane) {
  auto covered = store_->covered(lane->key);
  if (covered) return std::move(*covered);
  report(covered.error());
  return std::nullopt;
}

std::optional<Ranges> Tracker::read_gaps(LaneRef lane, Offset up_to) {
  auto gaps = store_->gaps(lane->key, up_to);
  if (!gaps) {
    report(gaps.error());
    return std::nullopt;
  }
  if (gaps->empty()) seen_whole_[lane->index] = std::max(seen_whole_[lane->index], up_to);
  return std::move(*gaps);
}

}  // namespace derail::scenarios::sinking
