#pragma once

#include <derail/scenarios/failover/observer.hpp>

#include <limits>

namespace derail::scenarios::routing {

/// A process around one router. As owner it feeds the router whole batches, one at a time. As a
/// standby it watches the owner, and takes over when its policy says so. Derive from it to change
/// one step.
class Host {
 public:
  Host(Node& self, const Deployment* deployment, std::uint32_t index);
  virtual ~Host() = default;

 protected:
  using Dispatched = Result<std::size_t, router::Error>;

  /// The batch under way. Between calls of `feed`, its next event is pinned.
  struct OpenBatch {
    Offer offer;
    /// False if a predecessor admitted it.
    bool is_new = true;
    std::size_t next = 0;
    int failures = 0;
    bool park = false;
    Time retry_at{};
  };

  // Feeding the router.

  virtual void handle(const Offer& offer);
  /// Dispatches the rest of the open batch, up to the first event that fails.
  virtual void feed();
  virtual Dispatched dispatch(const Offer& offer, std::size_t sequence, bool park);
  /// The answer to a batch's first event means that it cannot have its tick.
  virtual void refuse(const Offer& offer, const Dispatched& head);
  /// An observer failed on the open batch's next event.
  virtual void stall(const router::Error& error);

  // Changing owners.

  virtual void start();
  virtual void handle(const Heartbeat& beat);
  virtual void handle(const Ruling& ruling);
  virtual void handle(const Drain& order);
  /// An owner checks that it still is one. A standby does this when the owner has been silent.
  virtual void review();
  virtual void take_over();
  /// Claims a term. Gives the store's contents as of then, or nothing if the claim was lost.
  virtual std::optional<Contents> claim(Lease wanted);
  virtual void resume(const Contents& contents);
  virtual void step_down();

  /// Whether the answer to a batch's first event means that another batch has its tick.
  [[nodiscard]] static bool collides(const Dispatched& head);
  /// Blocks until the store can be read.
  Contents load();
  void reply(const auto& answer) {
    self_.send(deployment_.options.sources[answer.batch.source], answer);
  }

  Node& self_;
  const Deployment& deployment_;
  const std::uint32_t index_;
  const HostPort port_;
  const std::unique_ptr<FencedStore> store_;
  std::unique_ptr<router::Router> router_;
  std::optional<OpenBatch> open_;
  /// The latest that this host knows of.
  Lease lease_;
  bool is_owner_ = false;
  /// The number of each source's last batch, while this host is the owner.
  std::vector<std::optional<std::uint32_t>> admitted_;

 private:
  /// A standby's record of an owner's silence.
  struct Silence {
    ClockReading since{};
    router::Health store = router::Health::unknown;
    router::Health line_to_operator = router::Health::unknown;
    bool alarmed = false;
    int approvals = 0;
  };

  [[noreturn]] void run();
  void reject_open_batch();
  void follow(Lease lease);
  void weigh_promotion();
  void release();
  void build_router();

  std::vector<std::shared_ptr<Observer>> observers_;
  Silence silence_;
  Time review_at_{};
  Timer heartbeats_;
  /// Of the last batch that this router finished.
  std::optional<Tick> finished_;
  Tick last_fresh_ = 0;
  /// The size of the smallest batch that the store has found too large.
  std::size_t too_large_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace derail::scenarios::routing
