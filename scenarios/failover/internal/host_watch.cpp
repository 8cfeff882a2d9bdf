#include <derail/scenarios/failover/internal/host_watch.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <string>

namespace derail::scenarios::routing {

HostWatch::HostWatch(const Laws& laws, std::size_t hosts, std::size_t observers, Duration patience)
    : laws_(laws), observers_(observers), patience_(patience), hosts_(hosts) {}

void HostWatch::heard(std::uint32_t host, Lease heartbeat, Time now) {
  Life& life = hosts_[host];
  if (heartbeat.term < life.heartbeat.term) return;
  life.heartbeat = heartbeat;
  life.heard_when = now;
  life.heard_at = this_step();
}

// Half a patience leaves room for a host whose timers run fast.
void HostWatch::claims(std::uint32_t host, Lease wanted, Time now) const {
  const Life& life = hosts_[host];
  const Duration silence = now - life.heard_when;
  const bool succeeds_it =
      life.heartbeat.term != Term{} && wanted.term == next(life.heartbeat.term);
  if (!succeeds_it || silence >= patience_ / 2) return;
  laws_.handovers.check(
      broken(
          "takeover without cause",
          fmt::format("r{} leaves {} in place until it has been silent for {}", host + 1,
                      life.heartbeat.describe(), derail::to_string(patience_)),
          fmt::format("it claims the next term {} after a heartbeat", derail::to_string(silence)))
          .citing(life.heard_at, "the owner's heartbeat arrives"));
}

void HostWatch::router_is(std::uint32_t host, router::State state, Lease latest) {
  Life& life = hosts_[host];
  if (life.state == router::State::active && state != router::State::active) {
    Verdict verdict;
    const bool is_cut_off = std::max(life.reads.span, life.writes.span) >= patience_;
    if (serves(host, latest) && !life.may_leave && !is_cut_off) {
      verdict = broken("demotion without cause",
                       fmt::format("{} stays Active until it has a successor or is told to drain",
                                   latest.describe()),
                       fmt::format("its router is {}", to_string(state)))
                    .citing(life.won_at, "it wins that term");
    }
    laws_.handovers.check(verdict);
    life.won.reset();
    life.may_leave = false;
  }
  life.state = state;
}

bool HostWatch::serves(std::uint32_t host, Lease latest) const {
  return hosts_[host].state == router::State::active && hosts_[host].won == latest.term;
}

void HostWatch::Failures::add(bool succeeded, Time now) {
  since = succeeded ? std::nullopt : std::optional(since.value_or(now));
  span = now - since.value_or(now);
}

void HostWatch::read_ended(std::uint32_t host, bool succeeded, Time now) {
  hosts_[host].reads.add(succeeded, now);
}

void HostWatch::write_ended(std::uint32_t host, bool succeeded, Time now) {
  hosts_[host].writes.add(succeeded, now);
}

void HostWatch::answered(std::uint32_t host, const Write& write, Answer answer) {
  Life& life = hosts_[host];
  if (answer == Answer::too_large) life.may_leave = true;
  if (answer == Answer::too_large || answer == Answer::fenced) return;
  if (write.kind == Write::Kind::claim) {
    life.won = write.lease.term;
    life.won_at = this_step();
  } else if (write.lease.term == life.cursors_term && !life.cursors.empty()) {
    laws::SavedCursor& cursor = life.cursors[write.observer];
    laws_.confirmed.check(cursor.delivered(write.position));
    cursor.confirmed(write.position);
  }
}

void HostWatch::loaded(std::uint32_t host, const Contents& contents) {
  Life& life = hosts_[host];
  if (contents.lease.owner != host || contents.lease.term <= life.cursors_term) return;
  life.cursors_term = contents.lease.term;
  life.cursors.clear();
  life.cursors.reserve(observers_);
  for (std::size_t observer = 0; observer < observers_; ++observer) {
    laws::SavedCursor& cursor = life.cursors.emplace_back("p" + std::to_string(observer));
    if (contents.applied[observer]) cursor.confirmed(*contents.applied[observer]);
  }
}

void HostWatch::observer_is_at(std::uint32_t host, std::size_t observer,
                               router::Position position) {
  std::vector<laws::SavedCursor>& cursors = hosts_[host].cursors;
  if (observer < cursors.size()) laws_.confirmed.check(cursors[observer].moved_to(position));
}

}  // namespace derail::scenarios::routing
