// Faulty wrappers around a sound durable broker.

#include <derail/scenarios/pubsub/pubsub.hpp>

#include <deque>
#include <limits>
#include <map>
#include <mutex>
#include <set>

namespace derail::scenarios {
namespace {

using broker::Outcome;

/// Passes calls on, and remembers each subscription's cursor as of its last event.
struct BrokerWrapper : broker::ForwardingBroker {
  BrokerWrapper(std::unique_ptr<Broker> inner, broker::Journal& its_journal,
                const broker::Config& its_config)
      : ForwardingBroker(std::move(inner)), journal(its_journal), config(its_config) {}

  Outcome<broker::Subscription> subscribe(const broker::SubscribeRequest& request) override {
    auto made = ForwardingBroker::subscribe(request);
    if (made) cursors[made->id] = made->cursor;
    return made;
  }
  Outcome<broker::Batch> poll(std::string_view id, std::size_t max_events) override {
    auto batch = ForwardingBroker::poll(id, max_events);
    if (batch && !batch->events.empty()) cursor_of(id) = batch->events.back().cursor;
    return batch;
  }
  broker::Cursor& cursor_of(std::string_view id) { return cursors[std::string(id)]; }

  broker::Journal& journal;
  broker::Config config;
  std::map<std::string, broker::Cursor> cursors;
};

template <std::derived_from<BrokerWrapper> Wrapper>
Outcome<std::unique_ptr<broker::Broker>> open_wrapped(const broker::Settings& settings,
                                                      const broker::Environment& environment) {
  broker::Journal* journal = nullptr;
  const auto open_and_keep = [&](const broker::JournalConfig& config, broker::Files& files,
                                 broker::Clock clock) {
    auto opened = broker::open_journal(config, files, std::move(clock));
    if (opened) journal = opened->get();
    return opened;
  };
  auto inner = broker::open_broker_on(open_and_keep, settings, environment);
  if (!inner) return inner;
  return std::make_unique<Wrapper>(std::move(*inner), *journal, settings.broker);
}

struct DropsOldestQueued : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<broker::Batch> poll(std::string_view id, std::size_t max_events) override {
    auto batch = BrokerWrapper::poll(id, std::numeric_limits<std::size_t>::max());
    if (!batch) return batch;
    auto& queue = queues[std::string(id)];
    for (broker::Delivery& delivery : std::exchange(batch->events, {})) {
      if (queue.size() == config.max_queue_len) queue.pop_front();
      queue.push_back(std::move(delivery));
    }
    for (; !queue.empty() && batch->events.size() < max_events; queue.pop_front()) {
      batch->events.push_back(queue.front());
    }
    if (!queue.empty()) batch->cursor = batch->events.back().cursor;
    return batch;
  }

  std::map<std::string, std::deque<broker::Delivery>> queues;
};

DERAIL_BUG(pubsub, queue_overflow, world, "a full queue drops its oldest event and tells nobody") {
  pubsub(world, {open_wrapped<DropsOldestQueued>});
}

struct NeverExpiresZero : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<broker::Batch> poll(std::string_view id, std::size_t max_events) override {
    auto batch = BrokerWrapper::poll(id, max_events);
    if (batch || batch.error().kind != broker::ErrorKind::cursor_expired) return batch;
    if (cursor_of(id).value != 0) return batch;
    return broker::Batch{.cursor = batch.error().oldest};
  }
};

DERAIL_BUG(pubsub, silent_expiry, world,
           "a subscription still at cursor 0 is moved past expired events with no error") {
  pubsub(world, {open_wrapped<NeverExpiresZero>});
}

struct TakesGapForExpiry : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<broker::Batch> poll(std::string_view id, std::size_t max_events) override {
    const broker::Cursor before = cursor_of(id);
    auto batch = BrokerWrapper::poll(id, max_events);
    if (!batch || batch->events.empty() || before.value == 0) return batch;
    const broker::Cursor oldest{batch->events.front().cursor.value - 1};
    if (oldest <= before) return batch;
    return fail(broker::Error{.kind = broker::ErrorKind::cursor_expired, .oldest = oldest});
  }
};

DERAIL_BUG(pubsub, false_expiry, world, "any gap before the next event is taken for an expiry") {
  pubsub(world, {open_wrapped<TakesGapForExpiry>});
}

struct CancelsOnExpiry : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<broker::Batch> poll(std::string_view id, std::size_t max_events) override {
    auto batch = BrokerWrapper::poll(id, max_events);
    if (!batch && batch.error().kind == broker::ErrorKind::cursor_expired) {
      static_cast<void>(cancel(id));
    }
    return batch;
  }
};

DERAIL_BUG(pubsub, expiry_kills_subscription, world,
           "reporting an expiry deletes the subscription") {
  pubsub(world, {open_wrapped<CancelsOnExpiry>});
}

struct MatchesBlankIds : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<broker::Published> publish(const broker::Event& event) override {
    if (event.id().empty() && blank) return broker::Published{*blank, true};
    auto published = BrokerWrapper::publish(event);
    if (published && event.id().empty()) blank = published->cursor;
    return published;
  }

  std::optional<broker::Cursor> blank;
};

DERAIL_BUG(pubsub, blank_id, world, "events with no id count as duplicates of each other") {
  pubsub(world, {open_wrapped<MatchesBlankIds>});
}

/// A wrapper that writes to the journal itself. A journal takes one call at a time, so this must
/// keep out every other call that reaches it.
struct JournalWriter : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<broker::Subscription> subscribe(const broker::SubscribeRequest& request) override {
    const std::lock_guard lock(mutex);
    return BrokerWrapper::subscribe(request);
  }
  Outcome<broker::Batch> poll(std::string_view id, std::size_t max_events) override {
    const std::lock_guard lock(mutex);
    return BrokerWrapper::poll(id, max_events);
  }
  Outcome<std::size_t> prune() override {
    const std::lock_guard lock(mutex);
    return BrokerWrapper::prune();
  }

  std::mutex mutex;
};

struct JournalsDuplicates : JournalWriter {
  using JournalWriter::JournalWriter;

  Outcome<broker::Published> publish(const broker::Event& event) override {
    const std::lock_guard lock(mutex);
    auto published = BrokerWrapper::publish(event);
    if (published && published->duplicate) static_cast<void>(journal.append(event));
    return published;
  }
};

DERAIL_BUG(pubsub, journal_duplicate, world,
           "a duplicate is kept from live subscribers, but written to the journal") {
  pubsub(world, {open_wrapped<JournalsDuplicates>});
}

struct JournalsRejects : JournalWriter {
  using JournalWriter::JournalWriter;

  Outcome<broker::Published> publish(const broker::Event& event) override {
    const std::lock_guard lock(mutex);
    auto published = BrokerWrapper::publish(event);
    if (published || published.error().kind != broker::ErrorKind::validation_rejected) {
      return published;
    }
    if (const auto sequence = journal.append(event)) static_cast<void>(journal.revoke(*sequence));
    return published;
  }
};

DERAIL_BUG(pubsub, revocation_lost, world,
           "an invalid event is journaled and then revoked, so it stays if the revocation fails") {
  pubsub(world, {open_wrapped<JournalsRejects>});
}

// After apache/pulsar/issues/5218.
struct MarksIdBeforeWrite : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<broker::Published> publish(const broker::Event& event) override {
    if (event.id().empty()) return BrokerWrapper::publish(event);
    const auto [mark, is_new] = seen.try_emplace(std::string(event.id()));
    if (!is_new) return broker::Published{mark->second, true};
    auto published = BrokerWrapper::publish(event);
    if (published) {
      mark->second = published->cursor;
    } else if (published.error().kind != broker::ErrorKind::journal_write) {
      seen.erase(mark);
    }
    return published;
  }

  std::map<std::string, broker::Cursor> seen;
};

DERAIL_BUG(pubsub, seen_before_written, world,
           "an id stays marked as seen when its write fails, so the retry is dropped") {
  pubsub(world, {open_wrapped<MarksIdBeforeWrite>});
}

// After commanded/eventstore/pull/327.
struct GoesLiveOnTimer : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<std::size_t> prune() override {
    for (const auto& [id, cursor] : cursors) {
      if (id.starts_with("durable")) live_after.try_emplace(id, journal.last());
    }
    return BrokerWrapper::prune();
  }
  Outcome<broker::Batch> poll(std::string_view id, std::size_t max_events) override {
    auto batch = BrokerWrapper::poll(id, max_events);
    if (const auto live = live_after.find(id); batch && live != live_after.end()) {
      std::erase_if(batch->events, [&](const auto& old) { return old.cursor <= live->second; });
    }
    return batch;
  }

  std::map<std::string, broker::Cursor, std::less<>> live_after;
};

DERAIL_BUG(pubsub, live_during_catch_up, world,
           "housekeeping makes each subscription live, even one that is still catching up") {
  pubsub(world, {open_wrapped<GoesLiveOnTimer>});
}

// After kurrent-io/KurrentDB/issues/4970.
struct ReportsNextPosition : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<broker::Batch> poll(std::string_view id, std::size_t max_events) override {
    auto batch = BrokerWrapper::poll(id, max_events);
    if (batch && batch->events.empty() && batch->cursor > cursor_of(id)) ++batch->cursor.value;
    return batch;
  }
};

DERAIL_BUG(pubsub, progress_one_ahead, world,
           "a batch that only reports progress gives the next position, not the last one read") {
  pubsub(world, {open_wrapped<ReportsNextPosition>});
}

template <broker::ErrorKind Kind>
struct CallsItRefused : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<broker::Published> publish(const broker::Event& event) override {
    auto published = BrokerWrapper::publish(event);
    if (!published && published.error().kind == Kind) published.error().outcome_unknown = false;
    return published;
  }
};

DERAIL_BUG(pubsub, timeout_as_refusal, world,
           "a timeout is reported as a refusal, though its revocation can fail") {
  pubsub(world, {open_wrapped<CallsItRefused<broker::ErrorKind::journal_write_timeout>>});
}

DERAIL_BUG(pubsub, failed_undo_as_refusal, world,
           "a failed write is reported as a refusal, even when it could not be undone") {
  pubsub(world, {open_wrapped<CallsItRefused<broker::ErrorKind::journal_write>>});
}

/// Has an answer of its own for a repeat of a publish that is still under way.
struct AnswersRepeatsAtOnce : BrokerWrapper {
  using BrokerWrapper::BrokerWrapper;

  Outcome<broker::Published> publish(const broker::Event& event) override {
    if (event.id().empty()) return BrokerWrapper::publish(event);
    const auto [entry, is_new] = under_way.emplace(event.id());
    if (!is_new) return answer_repeat();
    auto published = BrokerWrapper::publish(event);
    under_way.erase(entry);
    return published;
  }

  virtual Outcome<broker::Published> answer_repeat() = 0;

  std::set<std::string, std::less<>> under_way;
};

// After akka/akka-persistence-r2dbc/pull/257.
struct RefusesRepeats : AnswersRepeatsAtOnce {
  using AnswersRepeatsAtOnce::AnswersRepeatsAtOnce;

  Outcome<broker::Published> answer_repeat() override {
    return fail(broker::Error{.kind = broker::ErrorKind::journal_write, .detail = "it is busy"});
  }
};

DERAIL_BUG(pubsub, repeat_refused, world,
           "a repeat of a publish that is under way is refused, where it could wait its turn") {
  pubsub(world, {open_wrapped<RefusesRepeats>});
}

struct ConfirmsRepeatsEarly : AnswersRepeatsAtOnce {
  using AnswersRepeatsAtOnce::AnswersRepeatsAtOnce;

  Outcome<broker::Published> publish(const broker::Event& event) override {
    if (under_way.empty()) next = {journal.last().value + 1};
    const bool is_only_write = under_way.size() == 1 && under_way.contains(event.id());
    if (under_way.empty() || is_only_write) return AnswersRepeatsAtOnce::publish(event);
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): with other writes under way, a repeat waits
    return BrokerWrapper::publish(event);
  }
  Outcome<broker::Published> answer_repeat() override { return broker::Published{next, true}; }

  broker::Cursor next;
};

DERAIL_BUG(pubsub, repeat_confirmed_early, world,
           "a repeat is called a duplicate while the first write is under way, and may yet fail") {
  pubsub(world, {open_wrapped<ConfirmsRepeatsEarly>});
}

}  // namespace
}  // namespace derail::scenarios
