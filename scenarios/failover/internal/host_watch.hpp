#pragma once

#include <derail/laws/cursor/needless_work.hpp>
#include <derail/model/router/error.hpp>
#include <derail/scenarios/failover/store.hpp>
#include <derail/sim/engine/time.hpp>
#include <derail/sim/world/laws/law.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace derail::scenarios::routing {

/// Judges each host against needless work: it takes over and steps down only with cause, and its
/// observers neither fall behind nor repeat what the store has confirmed to it.
class HostWatch {
 public:
  struct Laws {
    Law handovers, confirmed;
  };

  HostWatch(const Laws& laws, std::size_t hosts, std::size_t observers, Duration patience);

  /// A new life, which has been told nothing.
  void started(std::uint32_t host) { hosts_[host] = {}; }
  void heard(std::uint32_t host, Lease heartbeat, Time now);
  void told_to_drain(std::uint32_t host) { hosts_[host].may_leave = true; }

  /// `latest` is the store's lease.
  void router_is(std::uint32_t host, router::State state, Lease latest);
  /// An active router is about to dispatch, and one of its observers has this position.
  void observer_is_at(std::uint32_t host, std::size_t observer, router::Position position);

  void claims(std::uint32_t host, Lease wanted, Time now) const;
  void answered(std::uint32_t host, const Write& write, Answer answer);
  void loaded(std::uint32_t host, const Contents& contents);
  void read_ended(std::uint32_t host, bool succeeded, Time now);
  void write_ended(std::uint32_t host, bool succeeded, Time now);

  [[nodiscard]] router::State state(std::uint32_t host) const { return hosts_[host].state; }
  /// Whether the host has won the latest term, and its router is active.
  [[nodiscard]] bool serves(std::uint32_t host, Lease latest) const;
  [[nodiscard]] StepRef won_at(std::uint32_t host) const { return hosts_[host].won_at; }

 private:
  /// Calls that have failed one after another.
  struct Failures {
    void add(bool succeeded, Time now);

    std::optional<Time> since;
    Duration span{};
  };
  struct Life {
    router::State state = router::State::passive;
    /// The term that it was told it had won, until it steps down.
    std::optional<Term> won;
    StepRef won_at;
    /// It was told to drain, or its router is pinned on a batch that the store will never take.
    bool may_leave = false;
    Failures reads, writes;
    /// The last heartbeat of the highest term.
    Lease heartbeat;
    Time heard_when{};
    StepRef heard_at;
    /// By observer, from the load that followed its claim of `cursors_term`.
    std::vector<laws::SavedCursor> cursors;
    Term cursors_term{};
  };

  Laws laws_;
  std::size_t observers_;
  Duration patience_;
  std::vector<Life> hosts_;
};

}  // namespace derail::scenarios::routing
