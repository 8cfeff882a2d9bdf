// Faulty consumers and clients around a sound durable broker.

#include <derail/scenarios/pubsub/pubsub.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <utility>

namespace derail::scenarios::brokering {
namespace {

/// Stands on both sides of a sound consumer, and passes on the calls of its server and its store.
struct ConsumerWrapper : Consumer, ConsumerStore {
  ConsumerWrapper(const ConsumerConfig& config, const ConsumerEnvironment& environment)
      : store(environment.store),
        inner(open_consumer(config, {environment.self, environment.broker, *this})) {}

  std::optional<Pulled> pull(std::size_t max_events) override { return inner->pull(max_events); }
  std::optional<Position> acknowledge(int seek, std::span<const broker::Cursor> events) override {
    return inner->acknowledge(seek, events);
  }
  std::optional<Position> seek(int number, Start start) override {
    return inner->seek(number, start);
  }
  StoreResult<std::optional<ConsumerState>> load() override { return store.load(); }
  bool save(const ConsumerState& state) override { return store.save(state); }

  ConsumerStore& store;
  std::unique_ptr<Consumer> inner;
};

template <std::derived_from<ConsumerWrapper> Wrapper>
std::unique_ptr<Consumer> open_wrapped_consumer(const ConsumerConfig& config,
                                                const ConsumerEnvironment& environment) {
  return std::make_unique<Wrapper>(config, environment);
}

// After nats-io/nats-server/pull/3143.
struct SavesOnlyProgress : ConsumerWrapper {
  using ConsumerWrapper::ConsumerWrapper;

  StoreResult<std::optional<ConsumerState>> load() override {
    auto loaded = ConsumerWrapper::load();
    is_new = loaded && !*loaded;
    return loaded;
  }
  bool save(const ConsumerState& state) override {
    return std::exchange(is_new, false) || ConsumerWrapper::save(state);
  }

  bool is_new = false;
};

// After nats-io/nats-server/pull/6469.
struct FollowsUnknownAcknowledgements : ConsumerWrapper {
  using ConsumerWrapper::ConsumerWrapper;

  std::optional<Pulled> pull(std::size_t max_events) override {
    auto pulled = ConsumerWrapper::pull(max_events);
    if (!pulled) return pulled;
    if (pulled->position.seek == skipping_under) {
      std::erase_if(pulled->events, [&](const broker::Delivery& delivery) {
        return delivery.cursor <= sent_through && !sent.contains(delivery.cursor);
      });
    }
    for (const broker::Delivery& delivery : pulled->events) sent.insert(delivery.cursor);
    return pulled;
  }
  std::optional<Position> acknowledge(int seek, std::span<const broker::Cursor> events) override {
    for (const broker::Cursor event : events) {
      if (sent.contains(event)) continue;
      skipping_under = seek;
      sent_through = std::max(sent_through, event);
    }
    return ConsumerWrapper::acknowledge(seek, events);
  }

  std::set<broker::Cursor> sent;
  broker::Cursor sent_through;
  std::optional<int> skipping_under;
};

struct SavesOnlyTheFloor : ConsumerWrapper {
  using ConsumerWrapper::ConsumerWrapper;

  bool save(const ConsumerState& state) override { return store.save({state.position}); }
};

struct SavesTheHighestAcknowledgement : ConsumerWrapper {
  using ConsumerWrapper::ConsumerWrapper;

  bool save(const ConsumerState& state) override {
    Position position = state.position;
    if (!state.acknowledged.empty()) position.floor = state.acknowledged.back();
    return store.save({position});
  }
};

struct SavesOnlyARisingFloor : ConsumerWrapper {
  using ConsumerWrapper::ConsumerWrapper;

  bool save(const ConsumerState& state) override {
    if (state.position.floor < saved) return true;
    if (!store.save(state)) return false;
    saved = state.position.floor;
    return true;
  }

  broker::Cursor saved;
};

struct SavesThirtyTwoBits : ConsumerWrapper {
  using ConsumerWrapper::ConsumerWrapper;

  bool save(const ConsumerState& state) override {
    ConsumerState narrowed = state;
    narrowed.position.floor.value = static_cast<std::uint32_t>(state.position.floor.value);
    return store.save(narrowed);
  }
};

/// Stands between a sound subscriber and its node.
struct OverwritesItsCursor final : SubscriberHost {
  explicit OverwritesItsCursor(SubscriberHost& its_host)
      : SubscriberHost(its_host.server, its_host.filter, its_host.batch), host(its_host) {}

  std::optional<broker::Cursor> load() override { return host.load(); }
  bool save(broker::Cursor cursor, Write /*write*/) override {
    return host.save(cursor, [](broker::Cursor& stored, broker::Cursor to) { stored = to; });
  }
  void handle(const broker::Delivery& delivery) override { host.handle(delivery); }
  void report_expiry(broker::Cursor through) override { host.report_expiry(through); }

  SubscriberHost& host;
};

void run_overwriting_subscriber(Node& self, SubscriberHost& host) {
  OverwritesItsCursor overwriting(host);
  run_subscriber(self, overwriting);
}

DERAIL_BUG(pubsub, start_worked_out_again, world,
           "a consumer is first saved with its progress, so a restart works \"now\" out again") {
  pubsub(world, {.open_consumer = open_wrapped_consumer<SavesOnlyProgress>});
}

DERAIL_BUG(pubsub, ack_moves_next_to_send, world,
           "an acknowledgement with no record of its delivery moves the next to send past it") {
  pubsub(world, {.open_consumer = open_wrapped_consumer<FollowsUnknownAcknowledgements>});
}

DERAIL_BUG(pubsub, acks_above_floor_unsaved, world,
           "only the floor is saved, so a restart sends again what was acknowledged above it") {
  pubsub(world, {.open_consumer = open_wrapped_consumer<SavesOnlyTheFloor>});
}

DERAIL_BUG(pubsub, highest_ack_saved, world,
           "the highest acknowledgement is saved as the floor, over events that are pending") {
  pubsub(world, {.open_consumer = open_wrapped_consumer<SavesTheHighestAcknowledgement>});
}

DERAIL_BUG(pubsub, backward_seek_unsaved, world,
           "a save that would lower the floor is skipped as stale, even that of a seek") {
  pubsub(world, {.open_consumer = open_wrapped_consumer<SavesOnlyARisingFloor>});
}

DERAIL_BUG(pubsub, floor_in_32_bits, world, "a consumer's floor is saved in 32 bits") {
  pubsub(world, {.open_consumer = open_wrapped_consumer<SavesThirtyTwoBits>});
}

DERAIL_BUG(pubsub, late_save_lowers_cursor, world,
           "a subscriber's save overwrites its cursor, so one that lands late lowers it") {
  pubsub(world, {.subscriber = run_overwriting_subscriber});
}

}  // namespace
}  // namespace derail::scenarios::brokering
