#include <derail/model/broker/in_process_broker.hpp>
#include <derail/model/broker/internal/recorder.hpp>
#include <derail/model/broker/internal/text.hpp>
#include <derail/model/broker/internal/topic.hpp>
#include <derail/model/broker/validation.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

namespace derail::broker {
namespace {

using internal::Buffer;
using internal::Step;
using internal::Topic;

auto unreadable_cursor(std::string_view text) {
  return fail(Error{.kind = ErrorKind::invalid_cursor,
                    .detail = fmt::format("\"{:.40}\" is not an unsigned 64-bit decimal", text)});
}

auto cursor_too_low(const Topic& topic) {
  return fail(Error{.kind = ErrorKind::invalid_cursor,
                    .detail = fmt::format("the next cursor of {} must be above {}", topic.type(),
                                          topic.highest().value)});
}

auto unregistered(std::string_view type) {
  return fail(Error{.kind = ErrorKind::unregistered_event_type, .type = std::string(type)});
}

auto not_found(std::string_view id) {
  return fail(Error{.kind = ErrorKind::subscription_not_found, .subscription = std::string(id)});
}

}  // namespace

struct InProcessBroker::State {
  struct Subscriber {
    Topic* topic;
    Topic::ReaderHandle reader;
  };
  using Subscribers = std::map<std::string, Subscriber, std::less<>>;

  State(const Config& chosen, Catalog& types, Clock time)
      : config(chosen), catalog(types), clock(std::move(time)), recorder(chosen) {}

  /// Null for an unknown type. Statuses never change, so the catalog is asked once.
  Topic* find_topic(std::string_view type) {
    if (last_topic != nullptr && last_topic->type() == type) return last_topic;
    if (const auto found = topics.find(type); found != topics.end())
      return last_topic = &found->second;
    const std::optional<Status> status = catalog.status_of(type);
    if (!status) return nullptr;
    return &topics.try_emplace(std::string(type), std::string(type), *status).first->second;
  }

  /// Steps 2 to 4 of a publish. An event that passes them all gets the outcome of `accept`.
  template <class Accept>
  Outcome<Published> admit(const Event& event, Violations& violations, Accept accept) {
    Topic* const topic = find_topic(event.type());
    // First, so that the id's bucket loads while the event is validated.
    const Buffer::Id id = topic != nullptr ? topic->buffer().prepare(event.id()) : Buffer::Id{};
    violations = Violations(event);
    if (violations.any() && config.mode == Mode::enforcement) {
      return fail(Error{.kind = ErrorKind::validation_rejected,
                        .code = std::string(violations.first_code())});
    }
    if (topic == nullptr) return unregistered(event.type());
    if (topic->status() != Status::active) {
      const char* const status = topic->status() == Status::draft ? "a draft" : "deprecated";
      return fail(Error{.kind = ErrorKind::lifecycle_violation,
                        .detail = fmt::format("{} is {}", event.type(), status)});
    }
    const Instant now = clock();
    topic->expire(config.retention_window, now);
    if (const Delivery* const held = topic->buffer().find(id)) {
      return Published{.cursor = held->cursor, .duplicate = true};
    }
    return accept(*topic, id, now);
  }

  auto expired(const Topic& topic) const {
    return fail(Error{
        .kind = ErrorKind::cursor_expired, .type = topic.type(), .oldest = topic.oldest(floor)});
  }

  void remove(Subscribers::iterator subscriber) {
    subscriber->second.topic->remove_reader(subscriber->second.reader);
    subscribers.erase(subscriber);
  }

  const Config config;
  Catalog& catalog;
  const Clock clock;

  std::mutex mutex;
  std::map<std::string, Topic, std::less<>> topics;
  Topic* last_topic = nullptr;  ///< Events of one type tend to come in runs.
  Subscribers subscribers;
  std::uint64_t subscriptions_made = 0;
  Cursor floor;
  internal::Recorder recorder;
};

Outcome<std::unique_ptr<InProcessBroker>> InProcessBroker::create(const Config& config,
                                                                  Catalog& catalog, Clock clock) {
  if (config.retention_window.count() <= 0 || config.max_queue_len == 0 ||
      config.max_buffer_len == 0) {
    return fail(
        Error{.kind = ErrorKind::invalid_retention_window,
              .detail = "retention_window, max_queue_len and max_buffer_len must be above zero"});
  }
  return std::make_unique<InProcessBroker>(
      std::make_unique<State>(config, catalog, std::move(clock)));
}

InProcessBroker::InProcessBroker(std::unique_ptr<State> state) : state_(std::move(state)) {}

InProcessBroker::~InProcessBroker() = default;

Outcome<Published> InProcessBroker::publish(const Event& event) {
  return publish_at(event, nullptr);
}

Outcome<Published> InProcessBroker::publish_with_cursor(const Event& event,
                                                        std::string_view cursor) {
  const std::optional<Cursor> parsed = parse_cursor(cursor);
  if (!parsed) return unreadable_cursor(cursor);
  return publish_at(event, &*parsed);
}

// This and `poll` are flattened: their steps are many and each is a few instructions.
[[gnu::flatten]] Outcome<Published> InProcessBroker::publish_at(const Event& event,
                                                                const Cursor* cursor) {
  const std::lock_guard lock(state_->mutex);
  Violations violations;
  Step step = Step::turned_away;
  const auto append = [&](Topic& topic, const Buffer::Id& id, Instant now) -> Outcome<Published> {
    // An overflow wraps to 0, and is refused with the rest.
    const Cursor next = cursor != nullptr ? *cursor : Cursor{topic.highest().value + 1};
    if (next <= topic.highest()) return cursor_too_low(topic);
    topic.append(next, event, id, now, state_->config.max_buffer_len);
    step = Step::published;
    return Published{.cursor = next};
  };
  Outcome<Published> outcome = state_->admit(event, violations, append);
  state_->recorder.attempted(event, violations, step);
  return outcome;
}

std::optional<Outcome<Published>> InProcessBroker::turn_away(const Event& event) {
  const std::lock_guard lock(state_->mutex);
  Violations violations;
  bool admitted = false;
  Outcome<Published> outcome = state_->admit(event, violations, [&](const auto&... /*place*/) {
    admitted = true;
    return Published{};
  });
  if (admitted) return std::nullopt;
  state_->recorder.attempted(event, violations, Step::turned_away);
  return outcome;
}

Outcome<Subscription> InProcessBroker::subscribe(const SubscribeRequest& request) {
  return subscribe_needing(request, std::nullopt);
}

Outcome<Subscription> InProcessBroker::subscribe_needing(const SubscribeRequest& request,
                                                         std::optional<Cursor> needed) {
  if (request.consumer && internal::is_blank(*request.consumer)) {
    return fail(Error{.kind = ErrorKind::lifecycle_violation, .detail = "the consumer is blank"});
  }
  const std::lock_guard lock(state_->mutex);
  Topic* const topic = state_->find_topic(request.type);
  if (topic == nullptr) return unregistered(request.type);
  const std::optional<Cursor> from = parse_cursor(request.from_cursor);
  if (!from) return unreadable_cursor(request.from_cursor);

  topic->expire(state_->config.retention_window, state_->clock());
  const Cursor oldest = topic->oldest(state_->floor);
  if (from->value != 0 && *from < oldest) return state_->expired(*topic);
  if (needed && (topic->buffer().empty() || *needed <= oldest)) return state_->expired(*topic);

  std::string id = "sub-" + std::to_string(++state_->subscriptions_made);
  const auto reader =
      topic->add_reader({.filter = {.subject_id = request.subject_id},
                         .recipient = internal::pack_recipient(request.consumer.value_or(id), id),
                         .cursor = *from});
  state_->subscribers.try_emplace(id, State::Subscriber{topic, reader});
  state_->catalog.count_consumer(request.type);
  return Subscription{std::move(id), *from};
}

[[gnu::flatten]] Outcome<Batch> InProcessBroker::poll(std::string_view subscription,
                                                      std::size_t max_events) {
  const std::lock_guard lock(state_->mutex);
  const auto found = state_->subscribers.find(subscription);
  if (found == state_->subscribers.end()) return not_found(subscription);
  const auto [topic, reader] = found->second;

  topic->expire(state_->config.retention_window, state_->clock());
  if (reader->missed) return state_->expired(*topic);
  std::vector<Delivery> events = topic->read(*reader, max_events);
  for (const Delivery& delivery : events) state_->recorder.delivered(delivery, reader->recipient);
  return Batch{reader->cursor, std::move(events)};
}

std::optional<InProcessBroker::Stranded> InProcessBroker::take_stranded(
    std::string_view subscription) {
  const std::lock_guard lock(state_->mutex);
  const auto found = state_->subscribers.find(subscription);
  if (found == state_->subscribers.end() || !found->second.reader->missed) return std::nullopt;
  const auto [topic, reader] = found->second;
  Stranded stranded{{topic->type(), reader->filter.subject_id}, reader->cursor, *reader->missed};
  state_->remove(found);
  return stranded;
}

Outcome<void> InProcessBroker::cancel(std::string_view subscription) {
  const std::lock_guard lock(state_->mutex);
  const auto found = state_->subscribers.find(subscription);
  if (found == state_->subscribers.end()) return not_found(subscription);
  state_->remove(found);
  return {};
}

Outcome<void> InProcessBroker::seed_restart_floor(std::string_view cursor) {
  const std::optional<Cursor> floor = parse_cursor(cursor);
  if (!floor) return unreadable_cursor(cursor);
  const std::lock_guard lock(state_->mutex);
  state_->floor = std::max(state_->floor, *floor);
  return {};
}

Records InProcessBroker::records(std::size_t last) const {
  const std::lock_guard lock(state_->mutex);
  return state_->recorder.read(last);
}

}  // namespace derail::broker
