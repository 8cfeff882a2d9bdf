#pragma once

#include <derail/scenarios/broadcast/context.hpp>
#include <derail/scenarios/broadcast/protocol.hpp>
#include <derail/sim/world/nodes/node.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace derail::scenarios {

/// Sends a station's saved events and epoch to each peer again, until that peer has acknowledged
/// them. Each life of a station has its own. Derive from it to change one step.
class Resender {
 public:
  Resender(Node& self, const StationContext& context, const Outbox& outbox);
  virtual ~Resender() = default;

  /// The station has started, or has saved a new event or a new epoch.
  virtual void saved(std::optional<gate::EpochAddress> epoch);
  virtual void acknowledged(const broadcasting::Ack& ack, Address from);

 protected:
  struct Peer {
    broadcasting::Ack acked;
    /// The end of the window that is on its way, or 0.
    std::uint64_t resent_through = 0;
  };

  /// Sends the peer the next that it lacks. Gives false if it lacks nothing.
  virtual bool resend(Address to);
  /// Makes sure that a round of `resend` is to come.
  virtual void schedule();

  // The laws see what is sent through these.
  void send(Address to, const broadcasting::Events& events);
  void send(Address to, const broadcasting::Epoch& epoch);

  Node& self_;
  const StationContext& context_;
  const Outbox& outbox_;
  /// By the index of the peer's address.
  std::vector<Peer> peers_;
  std::optional<gate::EpochAddress> epoch_;

 private:
  bool scheduled_ = false;
};

}  // namespace derail::scenarios
