#include <derail/scenarios/feed/internal/linked.hpp>
#include <derail/scenarios/feed/internal/retries.hpp>

#include <algorithm>

namespace derail::scenarios {

RetryBudget::RetryBudget(const projector::FeedOptions& options)
    : options_(options), allowed_(std::max(options.max_attempts, 1U)) {}

Verdict RetryBudget::tried(const projector::Row& row, const projector::Stored<void>& applied) {
  const bool same = row.change_seq == streak_.version;
  if (same && streak_.mark_due) {
    return broken("row never dead-lettered", rule(row.id), "it tries the row again")
        .citing(streak_.failed_at, "the last attempt fails");
  }
  if (applied) {
    if (same) streak_ = {};
    return {};
  }
  if (!same) streak_ = {row.id, row.change_seq};
  streak_.mark_due = ++streak_.failures >= allowed_;
  streak_.hopeless = applied.error().kind == projector::StoreError::Kind::too_large;
  streak_.failed_at = this_step();
  return {};
}

Verdict RetryBudget::marking(projector::RowId id) {
  streak_.mark_due = false;
  const std::uint32_t failures = id == streak_.id ? streak_.failures : 0;
  if (failures >= allowed_ || (failures > 0 && streak_.hopeless)) return {};
  return broken("row dead-lettered early", rule(id),
                fmt::format("it marks the row when they are at {}", failures))
      .citing(failures > 0 ? streak_.failed_at : StepRef(),
              fmt::format("this is failure {} since the row was last applied or passed", failures));
}

std::string RetryBudget::rule(projector::RowId id) const {
  return fmt::format("{} marks row {} when its failures in a row reach {}", options_.id,
                     describe(id), allowed_);
}

Verdict SweepTurns::tried(const projector::Row& row, const laws::FeedLedger& ledger) {
  const auto last = turns_.find(row.change_seq);
  if (last != turns_.end() && last->second.tried) {
    const auto starved = [&](projector::ChangeSeq version, StepRef since) {
      return broken("dead letter starved",
                    fmt::format("a sweep tries change {} next", describe(version)),
                    fmt::format("it tries {} again", describe(feed_link::Version{row})))
          .citing(last->second.since, "it is tried before")
          .citing(since, fmt::format("change {} begins to wait", describe(version)));
    };
    for (const projector::ChangeSeq version : std::exchange(inherited_, {})) {
      if (ledger.awaits(version) && !turns_.contains(version))
        return starved(version, inherited_at_);
    }
    for (; queue_.front() != row.change_seq; queue_.pop_front()) {
      if (ledger.awaits(queue_.front()))
        return starved(queue_.front(), turns_.at(queue_.front()).since);
      turns_.erase(queue_.front());
    }
  }
  requeue(row.change_seq, true);
  return {};
}

void SweepTurns::requeue(projector::ChangeSeq version, bool tried) {
  const auto [turn, is_new] = turns_.try_emplace(version);
  if (is_new) {
    turn->second.place = queue_.insert(queue_.end(), version);
  } else {
    queue_.splice(queue_.end(), queue_, turn->second.place);
  }
  turn->second.tried = tried;
  turn->second.since = this_step();
}

}  // namespace derail::scenarios
