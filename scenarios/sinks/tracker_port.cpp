#include <derail/scenarios/sinks/internal/ledger.hpp>
#include <derail/scenarios/sinks/internal/watched_store.hpp>
#include <derail/scenarios/sinks/ports.hpp>

#include <algorithm>

namespace derail::scenarios::sinking {
namespace {

LaneRef choose_lane(Node& self, const Deployment& deployment) {
  return deployment.lanes[self.choose("lane", deployment.lanes.size())];
}

}  // namespace

TrackerPort::TrackerPort(Node& self, const Deployment& deployment)
    : self_(self),
      deployment_(deployment),
      contacts_(deployment.workers.size(), {.heard_at = self.now()}),
      tenures_(deployment.lanes.size()) {
  deployment.ledger->tracker_started();
}

void TrackerPort::on_report(std::function<void(const Report&, std::size_t)> handler) {
  self_.on<Report>([this, handler = std::move(handler)](const Report& report, Address from) {
    const auto& workers = deployment_.workers;
    const auto worker =
        static_cast<std::size_t>(std::ranges::find(workers, from) - workers.begin());
    Contact& contact = contacts_[worker];
    if (is_silent(contact)) contact.silent_until = self_.now();
    contact.heard_at = self_.now();
    handler(report, worker);
  });
}

void TrackerPort::on_handover(std::function<void(LaneRef)> handler) {
  const auto ask = [this, handler = std::move(handler)](int /*id*/) {
    const LaneRef lane = choose_lane(self_, deployment_);
    tenures_[lane->index].worker.reset();
    handler(lane);
  };
  self_.on_operation("handover", deployment_.options.handover_gap, ask);
}

void TrackerPort::on_audit(std::function<void(LaneRef, Offset)> handler) {
  const auto ask = [this, handler = std::move(handler)](int /*id*/) {
    const Options& options = deployment_.options;
    const LaneRef lane = choose_lane(self_, deployment_);
    const Offset end = options.source->peek_end(lane->partition);
    const auto windows = static_cast<std::size_t>(end - options.oldest_gap()) + 3;
    handler(lane, end + 1 - static_cast<Offset>(self_.choose("window", windows)));
  };
  self_.on_operation("audit", deployment_.options.patience, ask);
}

OpenedCoverage TrackerPort::open_store() const {
  return deployment_.open_store().map([this](CoveragePointer store) {
    return watched(deployment_.parts.wrap_store(std::move(store)), deployment_);
  });
}

void TrackerPort::confirm(Address worker, Span span) const {
  deployment_.laws.confirmations.check(deployment_.ledger->check_confirmation(span));
  self_.send(worker, Recorded{span});
}

void TrackerPort::assign(std::size_t worker, Assign assignment) {
  deployment_.laws.replays.check(deployment_.ledger->check_assignment(assignment));
  deployment_.laws.moves.check(check_move(assignment.lane, worker));
  tenures_[assignment.lane->index] = {worker, self_.now()};
  self_.send(deployment_.workers[worker], std::move(assignment));
}

bool TrackerPort::is_silent(const Contact& contact) const {
  return self_.now() - contact.heard_at > deployment_.options.patience;
}

Verdict TrackerPort::check_move(LaneRef lane, std::size_t to) const {
  const auto& [from, assigned_at] = tenures_[lane->index];
  if (!from || *from == to) return {};
  const Contact& contact = contacts_[*from];
  if (is_silent(contact) || contact.silent_until >= assigned_at) return {};
  return broken("needless handover",
                fmt::format("{} stays with {}, which was never silent for more than {}",
                            lane.describe(), self_.name_of(deployment_.workers[*from]),
                            to_string(deployment_.options.patience)),
                fmt::format("it is assigned to {}, though no handover was asked for",
                            self_.name_of(deployment_.workers[to])));
}

}  // namespace derail::scenarios::sinking
