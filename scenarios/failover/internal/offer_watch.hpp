#pragma once

#include <derail/scenarios/failover/protocol.hpp>
#include <derail/sim/world/laws/law.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace derail::scenarios::routing {

/// Judges offers and their answers against needless work: every refusal has a cause, and nothing
/// acknowledged is offered again. A refusal is judged as it reaches its feeder, so any cause counts
/// that there has been since the batch was emitted.
class OfferWatch {
 public:
  struct Laws {
    Law refusals, resending;
  };

  OfferWatch(const Laws& laws, std::size_t hosts, std::size_t sources, std::size_t largest_batch);

  void emitted(const Batch& batch);
  void offered(const Offer& offer);

  /// The host's router gave its observers an event of that batch and tick. If one of them failed,
  /// the router is now pinned.
  void fanned_out(std::uint32_t host, BatchId batch, Tick tick, bool pinned);
  void admitted(BatchId batch, Tick tick);
  /// The host's router changed its state, or the host asked for a term.
  void changed_role(std::uint32_t host) { hosts_[host].changed = moment_; }

  // An answer reaches its feeder. One to an earlier offer is not judged.
  void received(const Applied& reply);
  void received(const Refused& reply, std::uint32_t host) const;
  /// `serving_at` is where the host won its term, if it is the active owner now.
  void received(const NotHere& reply, std::uint32_t host, std::optional<StepRef> serving_at) const;
  /// The batch is reported as too large, by a host or by its feeder.
  void rejected(BatchId batch) const;

  /// Where the source first offered its latest batch under its latest tick.
  [[nodiscard]] StepRef offered_at(std::uint32_t source) const {
    return sources_[source].offered_at;
  }

 private:
  /// Counts emissions, to tell what has happened since one.
  using Moment = std::uint64_t;

  /// A batch under one tick.
  struct Attempt {
    BatchId batch;
    Tick tick = 0;

    bool operator==(const Attempt&) const = default;
  };
  struct Work {
    Attempt attempt;
    Moment until = 0;
  };
  struct HostRecord {
    /// The last two attempts that its router has worked on. One of them is not any given attempt.
    std::optional<Work> latest, before;
    Moment changed = 0;
  };
  struct SourceRecord {
    Attempt attempt;
    std::size_t events = 0;
    Moment since = 0;
    std::optional<std::uint32_t> highest_number;
    bool is_acknowledged = false;
    StepRef offered_at, acknowledged_at;
  };

  [[nodiscard]] bool has_cause(const SourceRecord& source, const HostRecord& host) const;

  Laws laws_;
  std::size_t largest_batch_;
  Moment moment_ = 0;
  std::vector<HostRecord> hosts_;
  std::vector<SourceRecord> sources_;
  /// The two attempts with the highest ticks that any router or the store has taken.
  std::optional<Attempt> highest_, second_highest_;
};

}  // namespace derail::scenarios::routing
