#include <derail/scenarios/pubsub/internal/ledger.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace derail::scenarios {
namespace {

bool has_id(const broker::Event& event) { return !trimmed(event.id()).empty(); }

bool is_repeat_of(const broker::Event& event, const broker::Event& earlier) {
  return event.id() == earlier.id() && has_id(event) && event.type() == earlier.type();
}

}  // namespace

std::string event_name(const broker::Event& event) {
  return has_id(event) ? std::string(event.id()) : fmt::format("{} (no id)", event.data());
}

std::size_t BrokerLedger::add_reader(const std::string& name, const broker::Filter& filter) {
  readers_.push_back({name, filter, laws::OrderedDelivery(name)});
  return readers_.size() - 1;
}

void BrokerLedger::restarted() {
  topics_.clear();
  latest_time_ = broker::Instant::min();
}

broker::Event BrokerLedger::end_try() {
  broker::Event event = std::move(in_doubt_.back());
  in_doubt_.pop_back();
  return event;
}

Verdict BrokerLedger::accepted(broker::Cursor cursor, broker::Instant at) {
  if (cursor <= highest_) {
    return broken("cursor used again",
                  fmt::format("{} gets a cursor above {}, which has been handed out",
                              event_name(in_doubt_.back()), highest_.value),
                  fmt::format("it got {}", cursor.value));
  }
  highest_ = cursor;
  const Entry& entry = accepted_.emplace_back(Entry{cursor, end_try(), at});
  Topic& topic = topics_[entry.event.type()];
  topic.ids[entry.event.id()] = {.entry = accepted_.size() - 1, .place = topic.count++};
  for (Reader& reader : readers_) {
    if (!reader.filter.matches(entry.event)) continue;
    if (Verdict owed = reader.delivery.owe(cursor.value); !owed.holds()) return owed;
  }
  return {};
}

Verdict BrokerLedger::called_duplicate(broker::Cursor of) {
  const broker::Event event = end_try();
  const Entry* const original = find(of);
  if (original != nullptr && is_repeat_of(event, original->event)) return {};
  return broken("new event dropped as a duplicate",
                fmt::format("{} is stored, unless its id is at {}", event_name(event), of.value),
                fmt::format("it was dropped, and {} is there",
                            original != nullptr ? event_name(original->event) : "nothing"));
}

void BrokerLedger::refused() { refused_.push_back(end_try()); }

// It asks only for what the buffer is sure to hold, whatever the clock did.
Verdict BrokerLedger::check_id_is_new() const {
  const broker::Event& event = in_doubt_.back();
  const auto topic = topics_.find(event.type());
  if (topic == topics_.end() || !has_id(event)) return {};
  const auto known = topic->second.ids.find(event.id());
  if (known == topic->second.ids.end()) return {};
  const Entry& entry = accepted_[known->second.entry];
  if (topic->second.count - known->second.place > config_.max_buffer_len ||
      broker::has_passed(config_.retention_window, entry.at, latest_time_)) {
    return {};
  }
  return broken(laws::cause::repeated,
                fmt::format("{} is known to be at {}", entry.event.id(), entry.cursor.value),
                "it was stored again");
}

// Cursors rise by one or more, which bounds how far back an entry can be.
const BrokerLedger::Entry* BrokerLedger::find(broker::Cursor cursor) const {
  if (accepted_.empty() || cursor > accepted_.back().cursor) return nullptr;
  const std::uint64_t further = accepted_.back().cursor.value - cursor.value;
  const auto recent =
      std::span(accepted_).last(1 + std::min<std::uint64_t>(further, accepted_.size() - 1));
  const Entry& found = *std::ranges::lower_bound(recent, cursor, {}, &Entry::cursor);
  return found.cursor == cursor ? &found : nullptr;
}

Verdict BrokerLedger::appeared(const broker::Delivery& delivery) {
  const auto& [cursor, event] = delivery;
  const broker::Event* known = nullptr;
  if (const Entry* const entry = find(cursor)) {
    known = &entry->event;
  } else if (const auto seen = surfaced_.find(cursor); seen != surfaced_.end()) {
    known = &seen->second;
  }
  if (known != nullptr) {
    if (*known == event) return {};
    return broken("one cursor, two events",
                  fmt::format("{} is at {}", event_name(*known), cursor.value),
                  fmt::format("a poll gave {} there", event_name(event)));
  }
  const auto doubted = std::find(in_doubt_.rbegin(), in_doubt_.rend(), event);
  if (doubted == in_doubt_.rend()) return unexplained(delivery);
  in_doubt_.erase(std::prev(doubted.base()));
  surfaced_.emplace(cursor, event);
  return {};
}

Verdict BrokerLedger::unexplained(const broker::Delivery& delivery) const {
  const std::string name = event_name(delivery.event);
  std::string actual = fmt::format("a poll gave it at {}", delivery.cursor.value);
  if (std::ranges::find(refused_, delivery.event) != refused_.end()) {
    return broken(laws::cause::refused_appeared, "a refused try leaves no trace of " + name,
                  std::move(actual));
  }
  const auto original = std::ranges::find(accepted_, delivery.event, &Entry::event);
  if (original == accepted_.end()) {
    return broken(laws::cause::invented, "no try added " + name, std::move(actual));
  }
  return broken(laws::cause::repeated, fmt::format("{} is at {}", name, original->cursor.value),
                std::move(actual));
}

void BrokerLedger::started_afresh(std::string_view reader) {
  const auto found = std::ranges::find(readers_, reader, &Reader::name);
  if (found != readers_.end()) found->delivery.excuse_through(pruned_through_.value);
}

Verdict BrokerLedger::check_expiry(broker::Cursor cursor, broker::Cursor oldest) const {
  const auto retained = std::ranges::upper_bound(accepted_, pruned_through_, {}, &Entry::cursor);
  const bool covers_retained = retained != accepted_.end() && retained->cursor <= oldest;
  if (cursor < oldest && !covers_retained) return {};
  return broken("false expiry",
                covers_retained ? fmt::format("{}, which was not pruned, can be read at {}",
                                              event_name(retained->event), retained->cursor.value)
                                : fmt::format("a subscription at {} goes on", cursor.value),
                fmt::format("all through {} is said to have expired", oldest.value));
}

Verdict BrokerLedger::check_caught_up() const {
  for (const Reader& reader : readers_) {
    if (Verdict verdict = reader.delivery.check_caught_up(); !verdict.holds()) return verdict;
  }
  return {};
}

}  // namespace derail::scenarios
