#pragma once

#include <derail/scenarios/failover/observer.hpp>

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

  /// Whether the answer to a new batch's first event means that it cannot have its tick.
  [[nodiscard]] virtual bool collides(const Dispatched& head) const;
  virtual void refuse(const Offer& offer, const Dispatched& head);
  /// Whether the router would take an offer's head for a retry of the pinned event.
  [[nodiscard]] virtual bool looks_like_pin(const Offer& offer) const;
  [[nodiscard]] virtual bool should_park(const router::Error& error, int failures) const;
  Dispatched dispatch(const Offer& offer, std::size_t sequence, bool park = false);

  // Changing owners.

  virtual void start();
  /// Claims a term. Gives the store's contents as of then, or nothing if the claim was lost.
  virtual std::optional<Contents> claim(Lease wanted);
  virtual void resume(const Contents& contents);
  /// Whether the router holds a pin or a cursor that a successor will have overtaken.
  [[nodiscard]] virtual bool is_router_spoilt() const { return open_.has_value(); }
  Contents load();

  Node& self_;
  const Deployment& deployment_;
  const std::uint32_t index_;
  const std::unique_ptr<FencedStore> store_;
  std::unique_ptr<router::Router> router_;
  std::optional<OpenBatch> open_;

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
  void handle(const Offer& offer);
  void handle(const Heartbeat& beat);
  void handle(const Ruling& ruling);
  void handle(const Drain& order);

  void feed();
  void stall(const router::Error& error);
  void review();
  void follow(Lease lease);
  void weigh_promotion();
  void take_over();
  void release();
  void step_down();
  void build_router();

  std::vector<std::shared_ptr<Observer>> observers_;
  /// The latest that this host knows of.
  Lease lease_;
  bool is_owner_ = false;
  Silence silence_;
  Time review_at_{};
  Timer heartbeats_;
  std::vector<std::optional<std::uint32_t>> admitted_;
  /// Of the last batch that this router finished.
  std::optional<Tick> finished_;
  Tick last_fresh_ = 0;
};

}  // namespace derail::scenarios::routing
