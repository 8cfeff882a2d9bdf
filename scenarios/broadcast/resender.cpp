#include <derail/scenarios/broadcast/resender.hpp>

#include <algorithm>
#include <utility>

namespace derail::scenarios {

Resender::Resender(Node& self, const StationContext& context, const Outbox& outbox)
    : self_(self),
      context_(context),
      outbox_(outbox),
      peers_(context.stations, Peer{.acked = {.through = outbox.pruned}}) {}

void Resender::saved(std::optional<gate::EpochAddress> epoch) {
  epoch_ = epoch;
  schedule();
}

void Resender::acknowledged(const broadcasting::Ack& ack, Address from) {
  Peer& peer = peers_[from.index()];
  peer.acked.merge(ack);
  // A peer that is catching up gets its next window at once.
  if (peer.resent_through != 0 && peer.acked.through >= peer.resent_through) {
    peer.resent_through = 0;
    resend(from);
  }
}

bool Resender::resend(Address to) {
  Peer& peer = peers_[to.index()];
  const bool lacks_epoch = epoch_ && !peer.acked.covers(*epoch_);
  if (lacks_epoch) send(to, broadcasting::Epoch{*epoch_});
  const std::uint64_t acked = peer.acked.through;
  if (acked >= outbox_.last()) return lacks_epoch;

  peer.resent_through = std::min(outbox_.last(), acked + context_.window);
  send(to, broadcasting::Events{&outbox_, acked, peer.resent_through - acked});
  return true;
}

void Resender::schedule() {
  if (std::exchange(scheduled_, true)) return;
  self_.after("resend", context_.resend_after, [this] {
    scheduled_ = false;
    bool unfinished = false;
    for (const Address peer : self_.peers().first(context_.stations - 1)) {
      unfinished |= resend(peer);
    }
    if (unfinished) schedule();
  });
}

void Resender::send(Address to, const broadcasting::Events& events) {
  self_.send(to, events);
  context_.ledger->sent(self_.address(), to, events);
}

void Resender::send(Address to, const broadcasting::Epoch& epoch) {
  self_.send(to, epoch);
  context_.ledger->sent(self_.address(), to, epoch);
}

}  // namespace derail::scenarios
