#include <derail/scenarios/failover/feeder.hpp>

#include <algorithm>
#include <utility>

namespace derail::scenarios::routing {

std::shared_ptr<Feeder> usual_feeder(Node& self, const Deployment& deployment,
                                     std::uint32_t source) {
  return std::make_shared<Feeder>(self, deployment, source);
}

Feeder::Feeder(Node& self, const Deployment& deployment, std::uint32_t source)
    : self_(self), deployment_(deployment), port_(self, deployment, source), source_(source) {}

bool Feeder::emit(std::uint32_t number, std::vector<Item> items) {
  const auto batch = std::make_shared<const Batch>(Batch{{source_, number}, std::move(items)});
  port_.begin(*batch);
  const bool applied = deliver(batch);
  port_.end(*batch, applied);
  return applied;
}

bool Feeder::deliver(const std::shared_ptr<const Batch>& batch) {
  const Options& options = deployment_.options;
  const Duration on_clock = std::max(self_.clock() - clocks_start, 0ns);
  tick_ = std::max(tick_, options.first_tick + on_clock / options.tick_length) + 1;

  for (Duration pause = 0ns;;
       pause = std::min(2 * pause + options.patience / 16, options.patience)) {
    port_.offer(host_, {tick_, batch});
    const Reply reply = await_reply(batch->id);
    if (reply == Reply::applied || reply == Reply::too_large) return reply == Reply::applied;
    if (reply == Reply::none) {
      host_ = (host_ + 1) % deployment_.hosts.size();
    } else if (pause > 0ns) {
      self_.sleep(pause);
    }
  }
}

Feeder::Reply Feeder::await_reply(BatchId batch) {
  const Time deadline = self_.now() + deployment_.options.patience;
  while (const auto mail = port_.receive(std::max(deadline - self_.now(), 0ns))) {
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
    return std::holds_alternative<Applied>(mail->message) ? Reply::applied : Reply::too_large;
  }
  return Reply::none;
}

}  // namespace derail::scenarios::routing
