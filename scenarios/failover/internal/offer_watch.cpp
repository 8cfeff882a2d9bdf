#include <derail/scenarios/failover/internal/offer_watch.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace derail::scenarios::routing {

OfferWatch::OfferWatch(const Laws& laws, std::size_t hosts, std::size_t sources,
                       std::size_t largest_batch)
    : laws_(laws), largest_batch_(largest_batch), hosts_(hosts), sources_(sources) {}

// A source that restarts may emit a batch again, and then get the answers to its earlier life.
void OfferWatch::emitted(const Batch& batch) {
  SourceRecord& source = sources_[batch.id.source];
  const bool is_repeat = source.highest_number >= batch.id.number;
  source = {.attempt = {batch.id},
            .events = batch.items.size(),
            .since = is_repeat ? 0 : ++moment_,
            .highest_number = std::max(source.highest_number, std::optional(batch.id.number))};
}

void OfferWatch::offered(const Offer& offer) {
  const BatchId batch = offer.batch->id;
  SourceRecord& source = sources_[batch.source];
  Verdict verdict;
  if (batch < source.attempt.batch || (batch == source.attempt.batch && source.is_acknowledged)) {
    verdict = broken("acknowledged batch offered again",
                     fmt::format("{} is offered only until it is acknowledged", batch.describe()),
                     fmt::format("it is offered again, at tick {}", offer.tick))
                  .citing(source.acknowledged_at, "the acknowledgement arrives");
  }
  laws_.resending.check(verdict);
  if (std::exchange(source.attempt.tick, offer.tick) != offer.tick) source.offered_at = this_step();
}

void OfferWatch::fanned_out(std::uint32_t host, BatchId batch, Tick tick, bool pinned) {
  const Work work{{batch, tick}, pinned ? std::numeric_limits<Moment>::max() : moment_};
  HostRecord& record = hosts_[host];
  if (record.latest && record.latest->attempt != work.attempt) {
    record.before = {record.latest->attempt, std::min(record.latest->until, moment_)};
  }
  record.latest = work;
  admitted(batch, tick);
}

void OfferWatch::admitted(BatchId batch, Tick tick) {
  const Attempt attempt{batch, tick};
  if (attempt == highest_) return;
  if (!highest_ || tick > highest_->tick) {
    second_highest_ = std::exchange(highest_, attempt);
  } else if (!second_highest_ || tick > second_highest_->tick) {
    second_highest_ = attempt;
  }
}

void OfferWatch::received(const Applied& reply) {
  SourceRecord& source = sources_[reply.batch.source];
  if (reply.batch != source.attempt.batch) return;
  source.is_acknowledged = true;
  source.acknowledged_at = this_step();
}

void OfferWatch::received(const Refused& reply, std::uint32_t host) const {
  const SourceRecord& source = sources_[reply.batch.source];
  if (Attempt{reply.batch, reply.tick} != source.attempt) return;
  Verdict verdict;
  if (!has_cause(source, hosts_[host])) {
    verdict = broken("refusal without cause",
                     fmt::format("{} gets tick {}, as no other batch has a tick so late or is "
                                 "under way",
                                 reply.batch.describe(), reply.tick),
                     fmt::format("r{} refuses it", host + 1))
                  .citing(source.offered_at, "it is first offered at that tick");
  }
  laws_.refusals.check(verdict);
}

bool OfferWatch::has_cause(const SourceRecord& source, const HostRecord& host) const {
  const std::optional<Attempt>& rival = highest_ == source.attempt ? second_highest_ : highest_;
  if (rival && rival->tick >= source.attempt.tick) return true;
  const std::optional<Work>& other =
      host.latest && host.latest->attempt == source.attempt ? host.before : host.latest;
  return other && other->until >= source.since;
}

void OfferWatch::received(const NotHere& reply, std::uint32_t host,
                          std::optional<StepRef> serving_at) const {
  const SourceRecord& source = sources_[reply.batch.source];
  if (reply.batch != source.attempt.batch || !serving_at || hosts_[host].changed >= source.since) {
    return;
  }
  laws_.refusals.check(
      broken("redirection without cause",
             fmt::format("r{} takes {}, as it has been the active owner throughout", host + 1,
                         reply.batch.describe()),
             "it says that it is not")
          .citing(*serving_at, "it wins its term"));
}

void OfferWatch::rejected(BatchId batch) const {
  const SourceRecord& source = sources_[batch.source];
  if (batch != source.attempt.batch || source.events > largest_batch_) return;
  laws_.refusals.check(
      broken("rejection without cause",
             fmt::format("{} is applied, as its size of {} is within the store's limit of {}",
                         batch.describe(), source.events, largest_batch_),
             "it is rejected as too large")
          .citing(source.offered_at, "it is offered"));
}

}  // namespace derail::scenarios::routing
