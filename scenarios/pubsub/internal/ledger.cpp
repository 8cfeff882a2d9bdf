#include <derail/scenarios/pubsub/internal/ledger.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>

namespace derail::scenarios {
namespace {

using brokering::event_name;

bool has_id(const broker::Event& event) { return !trimmed(event.id()).empty(); }

bool is_repeat_of(const broker::Event& event, const broker::Event& earlier) {
  return event.id() == earlier.id() && has_id(event) && event.type() == earlier.type();
}

/// Gives false if the event is not there. It is nearly always the last.
bool erase_last_copy(std::vector<broker::Event>& events, const broker::Event& event) {
  const auto found = std::find(events.rbegin(), events.rend(), event);
  if (found == events.rend()) return false;
  events.erase(std::prev(found.base()));
  return true;
}

Verdict dropped_as_duplicate(const broker::Event& event, broker::Cursor of,
                             std::string_view there) {
  return broken("new event dropped as a duplicate",
                fmt::format("{} is stored, unless its id is at {}", event_name(event), of.value),
                fmt::format("it was dropped, and {} is there", there));
}

}  // namespace

Verdict check_matches(const broker::Filter& filter, const broker::Event& event) {
  if (filter.matches(event)) return {};
  return broken("filter ignored",
                fmt::format("a reader of {} of {} gets only those events", *filter.type,
                            filter.subject_id.value_or("any subject")),
                fmt::format("it gets {}, {} of {}", event_name(event), event.type(),
                            event.subject_id().value_or("no subject")));
}

Verdict check_batch_size(std::size_t events, std::size_t most) {
  if (events <= most) return {};
  return broken("batch too long",
                fmt::format("a batch has no more events than the {} asked for", most),
                fmt::format("it has {}", events));
}

std::size_t BrokerLedger::add_reader(const std::string& name, const broker::Filter& filter) {
  readers_.push_back({name, filter, laws::OrderedDelivery(name), laws::SavedCursor(name)});
  return readers_.size() - 1;
}

std::size_t BrokerLedger::add_consumer(const brokering::ConsumerConfig& config) {
  const std::string& name = config.name;
  consumers_.push_back(
      {name, config.filter, laws::AcknowledgedDelivery(name), laws::SavedCursor(name)});
  return consumers_.size() - 1;
}

void BrokerLedger::restarted() {
  topics_.clear();
  under_way_.clear();
  promised_.clear();
  latest_time_ = broker::Instant::min();
}

BrokerLedger::Try BrokerLedger::attempted(const broker::Event& event) {
  under_way_.push_back(event);
  in_doubt_.push_back(event);
  const auto topic = topics_.find(event.type());
  return {event, highest_, topic == topics_.end() ? 0 : topic->second.count};
}

void BrokerLedger::end_try(const Try& attempt) { erase_last_copy(under_way_, attempt.event); }

bool BrokerLedger::settle_doubt(const broker::Event& event) {
  return erase_last_copy(in_doubt_, event);
}

// Overlapping tries may end in any order, and a poll may give an event before its try has ended.
Verdict BrokerLedger::accepted(const Try& attempt, broker::Cursor cursor, broker::Instant at) {
  const broker::Event& event = attempt.event;
  end_try(attempt);
  const auto shown = surfaced_.find(cursor);
  const bool was_shown = shown != surfaced_.end();
  const Entry* const holder =
      was_shown && shown->second.event != event ? &shown->second : find(cursor);
  if (cursor <= attempt.highest || holder != nullptr) {
    return broken("cursor used again",
                  fmt::format("{} gets a cursor above {}, which has been handed out",
                              event_name(event), std::max(cursor, attempt.highest).value),
                  fmt::format("it gets {}", cursor.value))
        .citing(
            holder != nullptr ? holder->step : highest_at_,
            fmt::format("cursor {} is handed out", (holder != nullptr ? cursor : highest_).value));
  }
  if (was_shown) {
    surfaced_.erase(shown);
  } else if (!settle_doubt(event)) {
    return broken(laws::cause::repeated, fmt::format("one try adds {} once", event_name(event)),
                  fmt::format("it is accepted at {}, and a poll gave it elsewhere", cursor.value));
  }
  handed_out(cursor);
  log_.appended(cursor.value);
  auto place = accepted_.end();
  while (place != accepted_.begin() && std::prev(place)->cursor > cursor) --place;
  const Entry& entry = *accepted_.insert(place, {cursor, event, this_step()});

  auto topic = topics_.find(event.type());
  if (topic == topics_.end()) topic = topics_.try_emplace(std::string(event.type())).first;
  topic->second.ids[entry.event.id()] = {cursor, at, attempt.place};
  ++topic->second.count;
  return {};
}

Verdict BrokerLedger::owe(const broker::Event& event, broker::Cursor cursor) {
  for (Reader& reader : readers_) {
    if (!reader.filter.matches(event)) continue;
    if (Verdict owed = reader.delivery.owe(cursor.value); !owed.holds()) return owed;
  }
  for (Consumer& consumer : consumers_) {
    if (!consumer.filter.matches(event)) continue;
    if (Verdict owed = consumer.delivery.owe(cursor.value); !owed.holds()) return owed;
  }
  return {};
}

Verdict BrokerLedger::called_duplicate(const Try& attempt, broker::Cursor of) {
  const broker::Event& event = attempt.event;
  end_try(attempt);
  settle_doubt(event);
  const Entry* const original = find(of);
  if (original != nullptr) {
    if (is_repeat_of(event, original->event)) return {};
    return dropped_as_duplicate(event, of, event_name(original->event))
        .citing(original->step, event_name(original->event) + " is accepted");
  }
  const auto is_original = [&](const broker::Event& other) { return is_repeat_of(event, other); };
  if (std::ranges::none_of(under_way_, is_original))
    return dropped_as_duplicate(event, of, "nothing");
  promised_.push_back({of, event, this_step()});
  return {};
}

Verdict BrokerLedger::check_promises(const Try& attempt, std::optional<broker::Cursor> cursor) {
  if (promised_.empty()) return {};
  const auto is_repeat = [&](const broker::Event& other) {
    return is_repeat_of(other, attempt.event);
  };
  std::erase_if(promised_, [&](const Entry& promise) {
    return promise.cursor == cursor && is_repeat(promise.event);
  });
  // Another try of the event may yet keep the promise.
  if (std::ranges::count_if(under_way_, is_repeat) > 1) return {};
  const auto unkept = std::ranges::find_if(promised_, is_repeat, &Entry::event);
  if (unkept == promised_.end()) return {};
  return dropped_as_duplicate(unkept->event, unkept->cursor, "nothing")
      .citing(unkept->step, event_name(unkept->event) + " is called a duplicate");
}

Verdict BrokerLedger::failed(const Try& attempt, bool is_in_doubt) {
  end_try(attempt);
  if (is_in_doubt) return {};
  refused_.push_back({{}, attempt.event, this_step()});
  if (settle_doubt(attempt.event)) return {};
  return broken(laws::cause::refused_appeared,
                "a refused try leaves no trace of " + event_name(attempt.event),
                "a poll has already given it");
}

// It asks only for what the buffer is sure to hold, whatever the clock did.
Verdict BrokerLedger::check_id_is_new(const Try& attempt, std::size_t others) const {
  const broker::Event& event = attempt.event;
  const auto topic = topics_.find(event.type());
  if (topic == topics_.end() || !has_id(event)) return {};
  const auto known = topic->second.ids.find(event.id());
  if (known == topic->second.ids.end()) return {};
  const Topic::Latest& latest = known->second;
  if (topic->second.count + others - latest.place > config_.max_buffer_len ||
      broker::has_passed(config_.retention_window, latest.at, latest_time_)) {
    return {};
  }
  return broken(laws::cause::repeated,
                fmt::format("{} is known to be at {}", event.id(), latest.cursor.value),
                "it is stored again")
      .citing(find(latest.cursor)->step, event_name(event) + " is first accepted");
}

Verdict BrokerLedger::check_receipt(const broker::Event& event, bool is_accepted) const {
  const auto is_same = [&](const broker::Event& other) {
    return other == event || is_repeat_of(event, other);
  };
  if (!is_accepted) {
    if (std::ranges::any_of(std::views::reverse(rejected_), is_same)) return {};
    return broken("publish given up", event_name(event) + " is tried until the broker rejects it",
                  "its publisher takes it for rejected");
  }
  if (std::ranges::any_of(std::views::reverse(accepted_), is_same, &Entry::event) ||
      std::ranges::any_of(under_way_, is_same)) {
    return {};
  }
  return broken("false receipt", event_name(event) + " is tried until the broker accepts it",
                "its publisher takes it for accepted");
}

// Cursors rise by one or more, which bounds how far back an entry can be.
const BrokerLedger::Entry* BrokerLedger::find(broker::Cursor cursor) const {
  if (accepted_.empty() || cursor > accepted_.back().cursor) return nullptr;
  const std::uint64_t further = accepted_.back().cursor.value - cursor.value;
  const auto recent =
      std::span(accepted_).last(1 + std::min<std::uint64_t>(further, accepted_.size() - 1));
  if (recent.front().cursor == cursor) return &recent.front();
  const Entry& found = *std::ranges::lower_bound(recent, cursor, {}, &Entry::cursor);
  return found.cursor == cursor ? &found : nullptr;
}

Verdict BrokerLedger::appeared(const broker::Delivery& delivery) {
  const auto& [cursor, event] = delivery;
  const Entry* known = find(cursor);
  if (known == nullptr) {
    if (const auto seen = surfaced_.find(cursor); seen != surfaced_.end()) known = &seen->second;
  }
  if (known != nullptr) {
    if (known->event == event) return {};
    const std::string holder = fmt::format("{} is at {}", event_name(known->event), cursor.value);
    return broken("one cursor, two events", holder,
                  fmt::format("a poll gives {} there", event_name(event)))
        .citing(known->step, holder);
  }
  if (!settle_doubt(event)) return unexplained(delivery);
  surfaced_.emplace(cursor, Entry{cursor, event, this_step()});
  return {};
}

Verdict BrokerLedger::unexplained(const broker::Delivery& delivery) const {
  const std::string name = event_name(delivery.event);
  std::string actual = fmt::format("a poll gives it at {}", delivery.cursor.value);
  const auto refusal = std::ranges::find(refused_, delivery.event, &Entry::event);
  if (refusal != refused_.end()) {
    return broken(laws::cause::refused_appeared, "a refused try leaves no trace of " + name,
                  std::move(actual))
        .citing(refusal->step, name + " is refused");
  }
  const auto original = std::ranges::find(accepted_, delivery.event, &Entry::event);
  if (original == accepted_.end()) {
    return broken(laws::cause::invented, "no try added " + name, std::move(actual));
  }
  return broken(laws::cause::repeated, fmt::format("{} is at {}", name, original->cursor.value),
                std::move(actual))
      .citing(original->step, name + " is accepted");
}

void BrokerLedger::handed_out(broker::Cursor cursor) {
  if (cursor <= highest_) return;
  highest_ = cursor;
  highest_at_ = this_step();
}

void BrokerLedger::pruning(broker::Cursor last) {
  pruned_through_ = std::max(pruned_through_, last);
  log_.may_drop_through(last.value);
}

void BrokerLedger::started_afresh(std::string_view reader) {
  const auto found = std::ranges::find(readers_, reader, &Reader::name);
  if (found != readers_.end()) found->delivery.excuse_through(pruned_through_.value);
}

Verdict BrokerLedger::check_caught_up() {
  for (const Reader& reader : readers_) {
    if (Verdict verdict = reader.delivery.check_caught_up(); !verdict.holds()) return verdict;
  }
  for (Consumer& consumer : consumers_) {
    if (!consumer.seek) {
      return broken("consumer never starts", "the broker's node starts " + consumer.name,
                    "no call of that consumer has succeeded");
    }
    if (Verdict verdict = consumer.delivery.check_caught_up(); !verdict.holds()) return verdict;
  }
  return {};
}

}  // namespace derail::scenarios
