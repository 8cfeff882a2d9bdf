#include <derail/scenarios/pubsub/consumer.hpp>

#include <boost/container/flat_map.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace derail::scenarios::brokering {
namespace {

/// A search for the head reads this many events at a time.
constexpr std::size_t head_search_batch = 1024;

/// It saves which events are acknowledged, but not which were sent. After a restart it reads on
/// from its floor, and sends again whatever is not acknowledged.
class DurableConsumer final : public Consumer {
 public:
  DurableConsumer(const ConsumerConfig& config, const ConsumerEnvironment& environment)
      : config_(config),
        self_(environment.self),
        broker_(environment.broker),
        store_(environment.store) {}

  std::optional<Pulled> pull(std::size_t max_events) override {
    if (!make_ready()) return std::nullopt;
    std::vector<broker::Delivery> events = take_overdue(max_events);
    if (events.empty()) {
      const std::size_t room = std::min(max_events, config_.max_pending - pending_.size());
      if (room > 0 && !read_new(room, events)) return std::nullopt;
      raise_floor();
    }
    return Pulled{state_->position, std::move(events)};
  }

  std::optional<Position> acknowledge(int seek, std::span<const broker::Cursor> events) override {
    if (!make_ready()) return std::nullopt;
    if (seek != state_->position.seek) return state_->position;
    std::vector<broker::Cursor>& acknowledged = state_->acknowledged;
    for (const broker::Cursor event : events) {
      pending_.erase(event);
      const auto place = std::ranges::lower_bound(acknowledged, event);
      if (place == acknowledged.end() || *place != event) acknowledged.insert(place, event);
    }
    raise_floor();
    if (!store_.save(*state_)) return std::nullopt;
    return state_->position;
  }

  std::optional<Position> seek(int number, Start start) override {
    if (!make_ready()) return std::nullopt;
    if (number > state_->position.seek && !(begin(number, start) && make_ready())) {
      return std::nullopt;
    }
    return state_->position;
  }

 private:
  struct Pending {
    broker::Event event;
    Time sent;
  };

  // A start is saved before anything shows it, or a restart would work "now" out again.
  bool make_ready() {
    if (!is_loaded_) {
      auto loaded = store_.load();
      if (!loaded) return false;
      is_loaded_ = true;
      state_ = std::move(*loaded);
      if (state_) {
        read_ = state_->position.floor;
        self_.landmark("recovers {} with its floor at {}", config_.name, read_.value);
      }
    }
    if (!state_ && !begin(0, config_.start)) return false;
    if (is_start_unsaved_ && store_.save(*state_)) is_start_unsaved_ = false;
    return !is_start_unsaved_;
  }

  bool begin(int seek, Start start) {
    std::optional<broker::Cursor> after = broker::Cursor{};
    if (start.policy == Start::Policy::cursor) after = start.after;
    if (start.policy == Start::Policy::now) after = find_head();
    if (!after) return false;
    unsubscribe();
    pending_.clear();
    read_ = *after;
    state_ = ConsumerState{{.seek = seek, .floor = *after}};
    is_start_unsaved_ = true;
    self_.landmark("starts {} after {}", config_.name, after->value);
    return true;
  }

  /// Gives a cursor that no matching event follows yet. A broker tells that only by being read.
  std::optional<broker::Cursor> find_head() {
    const auto scan = subscribe({});
    if (!scan) return std::nullopt;
    auto batch = broker_.poll(scan->id, head_search_batch);
    while (batch && batch->events.size() == head_search_batch) {
      batch = broker_.poll(scan->id, head_search_batch);
    }
    static_cast<void>(broker_.cancel(scan->id));
    if (!batch) return std::nullopt;
    // A failed prune hides events that a restart may bring back, and from 0 they would pass for
    // new. The next prune that succeeds makes their removal final.
    if (batch->cursor == broker::Cursor{} && !broker_.prune()) return std::nullopt;
    return batch->cursor;
  }

  std::vector<broker::Delivery> take_overdue(std::size_t most) {
    std::vector<broker::Delivery> events;
    for (auto& [cursor, pending] : pending_) {
      if (events.size() == most) break;
      if (self_.now() - pending.sent < config_.ack_wait) continue;
      pending.sent = self_.now();
      events.push_back({cursor, pending.event});
    }
    return events;
  }

  /// Reads until it has found something to send, or has reached the head.
  bool read_new(std::size_t most, std::vector<broker::Delivery>& events) {
    while (events.empty()) {
      auto batch = poll(most);
      if (!batch) {
        if (batch.error().kind != broker::ErrorKind::cursor_expired) return false;
        skip_expired(batch.error().oldest);
        continue;
      }
      for (broker::Delivery& delivery : batch->events) {
        // A subscription from beyond the head gets every new event, whatever its cursor.
        if (delivery.cursor <= read_) continue;
        if (std::ranges::binary_search(state_->acknowledged, delivery.cursor)) continue;
        pending_.emplace(delivery.cursor, Pending{delivery.event, self_.now()});
        events.push_back(std::move(delivery));
      }
      read_ = std::max(read_, batch->cursor);
      if (batch->events.size() < most) break;
    }
    return true;
  }

  void skip_expired(broker::Cursor through) {
    unsubscribe();
    if (through <= read_) return;
    state_->position.expired_through = read_ = through;
    self_.landmark("moves {} past the expired events through {}", config_.name, through.value);
  }

  void raise_floor() {
    const broker::Cursor floor =
        pending_.empty() ? read_ : broker::Cursor{pending_.begin()->first.value - 1};
    state_->position.floor = floor;
    std::vector<broker::Cursor>& acknowledged = state_->acknowledged;
    acknowledged.erase(acknowledged.begin(), std::ranges::upper_bound(acknowledged, floor));
  }

  broker::Outcome<broker::Subscription> subscribe(broker::Cursor after) {
    return broker_.subscribe({.type = *config_.filter.type,
                              .from_cursor = to_string(after),
                              .subject_id = config_.filter.subject_id});
  }

  broker::Outcome<broker::Batch> poll(std::size_t most) {
    if (!subscription_) {
      auto made = subscribe(read_);
      if (!made) return fail(std::move(made.error()));
      subscription_ = std::move(made->id);
    }
    return broker_.poll(*subscription_, most);
  }

  void unsubscribe() {
    if (subscription_) static_cast<void>(broker_.cancel(*subscription_));
    subscription_.reset();
  }

  const ConsumerConfig config_;
  Node& self_;
  broker::Broker& broker_;
  ConsumerStore& store_;

  bool is_loaded_ = false;
  bool is_start_unsaved_ = false;
  std::optional<ConsumerState> state_;
  std::optional<std::string> subscription_;
  /// The next new event follows this cursor.
  broker::Cursor read_;
  boost::container::flat_map<broker::Cursor, Pending> pending_;
};

}  // namespace

std::string Start::describe() const {
  if (policy == Policy::cursor) return "after " + to_string(after);
  return policy == Policy::now ? "from now" : "from the beginning";
}

std::string ConsumerState::describe() const {
  std::string text = fmt::format("seek {}, floor {}", position.seek, position.floor.value);
  if (!acknowledged.empty()) text += ", acknowledged " + derail::describe(acknowledged);
  return text;
}

std::unique_ptr<Consumer> open_consumer(const ConsumerConfig& config,
                                        const ConsumerEnvironment& environment) {
  return std::make_unique<DurableConsumer>(config, environment);
}

}  // namespace derail::scenarios::brokering
