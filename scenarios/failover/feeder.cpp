#include <derail/scenarios/failover/feeder.hpp>
#include <derail/scenarios/failover/internal/ledger.hpp>

#include <algorithm>

namespace derail::scenarios::routing {

Feeder::Feeder(Node& self, const Deployment& deployment, std::uint32_t source)
    : self_(self), deployment_(deployment), source_(source) {
  deployment.ledger->feeder_started(source);
}

void Feeder::emit(std::uint32_t number, std::vector<Item> items) {
  const Options& options = deployment_.options;
  const auto batch = std::make_shared<const Batch>(Batch{{source_, number}, std::move(items)});
  deployment_.ledger->emitted(batch->id);
  const Duration on_clock = std::max(self_.clock() - clocks_start, 0ns);
  tick_ = std::max(tick_, static_cast<Tick>(on_clock / options.tick_length)) + 1;

  for (Duration pause = 0ns;;
       pause = std::min(2 * pause + options.patience / 16, options.patience)) {
    self_.send(deployment_.hosts[host_], Offer{tick_, batch});
    const Reply reply = await_reply(batch->id);
    if (reply == Reply::applied) return deployment_.ledger->acknowledged(batch->id);
    if (reply == Reply::none) {
      host_ = (host_ + 1) % deployment_.hosts.size();
    } else if (pause > 0ns) {
      self_.sleep(pause);
    }
  }
}

Feeder::Reply Feeder::await_reply(BatchId batch) {
  const Time deadline = self_.now() + deployment_.options.patience;
  while (const auto mail =
             self_.receive<Applied, Refused, NotHere>(std::max(deadline - self_.now(), 0ns))) {
    if (std::visit([](const auto& reply) { return reply.batch; }, mail->message) != batch) continue;
    if (const auto* const refused = std::get_if<Refused>(&mail->message)) {
      if (refused->tick != tick_) continue;
      tick_ = refused->fresh;
      return Reply::try_again;
    }
    if (const auto* const not_here = std::get_if<NotHere>(&mail->message)) {
      // A host that names itself has stepped down, and has yet to hear of a successor.
      const bool is_lost = deployment_.hosts[not_here->owner] == mail->from;
      host_ = (not_here->owner + (is_lost ? 1 : 0)) % deployment_.hosts.size();
      return Reply::try_again;
    }
    return Reply::applied;
  }
  return Reply::none;
}

}  // namespace derail::scenarios::routing
