#include <derail/model/broker/durable_broker.hpp>

#include <fmt/format.h>

#include <utility>

namespace derail::broker {

Outcome<std::unique_ptr<DurableBroker>> DurableBroker::open(Parts parts) {
  if (parts.write_timeout.count() <= 0) {
    return fail(
        Error{.kind = ErrorKind::invalid_config, .detail = "write_timeout must be above zero"});
  }
  const auto seeded = parts.inner->seed_restart_floor(to_string(parts.journal->last()));
  if (!seeded) return fail(seeded.error());
  // An opening can fail after it has made a gap, so each reports the gaps that no record follows.
  const std::vector<Gap> gaps = parts.journal->gaps();
  auto newest = gaps.end();
  for (Cursor end = parts.journal->last(); newest != gaps.begin() && (newest - 1)->last == end;) {
    end = {(--newest)->first.value - 1};
  }
  for (; newest != gaps.end(); ++newest) {
    parts.audit.add(
        {"journal_tail_cut", fmt::format("{}-{}", newest->first.value, newest->last.value)});
  }
  return std::make_unique<DurableBroker>(Key{}, std::move(parts));
}

Outcome<Published> DurableBroker::publish(const Event& event) {
  const std::lock_guard lock(mutex_);
  if (auto outcome = parts_.inner->turn_away(event)) return std::move(*outcome);

  const Instant started = parts_.clock();
  auto sequence = parts_.journal->append(event);
  if (!sequence) return fail(std::move(sequence.error()));
  if (has_passed(parts_.write_timeout, started, parts_.clock())) {
    return fail(time_out(event, *sequence));
  }
  return parts_.inner->publish_at(event, &*sequence);
}

Error DurableBroker::time_out(const Event& event, Cursor sequence) {
  const auto audit = [&](const char* kind) {
    parts_.audit.add({kind, std::string(event.id()), std::string(event.type())});
  };
  audit("journal_write_timeout");
  if (!parts_.journal->revoke(sequence)) audit("journal_revocation_failed");
  return {.kind = ErrorKind::journal_write_timeout,
          .detail = fmt::format("the write took more than {} ms", parts_.write_timeout.count()),
          .outcome_unknown = true};
}

Outcome<Subscription> DurableBroker::subscribe(const SubscribeRequest& request) {
  const std::lock_guard lock(mutex_);
  const std::optional<Cursor> from = parse_cursor(request.from_cursor);
  const bool wants_all = from == Cursor{0};

  // The journal is asked first: while it answers, the buffer may lose more.
  Outcome<std::optional<Cursor>> needed;
  if (wants_all) needed = parts_.journal->first_of(request.type);
  if (!needed) return fail(std::move(needed.error()));
  auto live = parts_.inner->subscribe_needing(request, *needed);
  if (live || live.error().kind != ErrorKind::cursor_expired) return live;

  JournalReader reader{.filter = {request.type, request.subject_id},
                       .cursor = *from,
                       .position = wants_all ? parts_.journal->oldest() : *from};
  // One event of any type shows that the start can be read, with no scan for a match.
  if (auto start = parts_.journal->replay(reader.position, 1, {}); !start) {
    if (start.error().kind == ErrorKind::cursor_expired) start.error().type = request.type;
    return fail(std::move(start.error()));
  }
  std::string id = "durable-sub-" + std::to_string(++readers_made_);
  readers_.emplace(id, std::move(reader));
  return Subscription{std::move(id), *from};
}

Outcome<Batch> DurableBroker::poll(std::string_view subscription, std::size_t max_events) {
  auto live = parts_.inner->poll(subscription, max_events);
  if (live) return live;

  const std::lock_guard lock(mutex_);
  if (live.error().kind == ErrorKind::cursor_expired) {
    if (auto stranded = parts_.inner->take_stranded(subscription)) {
      readers_.emplace(subscription, JournalReader{.filter = std::move(stranded->filter),
                                                   .cursor = stranded->cursor,
                                                   .position = {stranded->missed.value - 1}});
    }
  }
  const auto found = readers_.find(subscription);
  if (found != readers_.end()) return read_journal(found->second, max_events);
  return fail(
      Error{.kind = ErrorKind::subscription_not_found, .subscription = std::string(subscription)});
}

Outcome<Batch> DurableBroker::read_journal(JournalReader& reader, std::size_t max_events) {
  if (max_events == 0) return Batch{.cursor = reader.cursor};
  auto batch = parts_.journal->replay(reader.position, max_events, reader.filter);
  if (!batch) return batch;
  if (batch->cursor != reader.position) reader.cursor = reader.position = batch->cursor;
  batch->cursor = reader.cursor;
  return batch;
}

Outcome<void> DurableBroker::cancel(std::string_view subscription) {
  auto live = parts_.inner->cancel(subscription);
  if (live) return live;

  const std::lock_guard lock(mutex_);
  const auto found = readers_.find(subscription);
  if (found == readers_.end()) return live;
  readers_.erase(found);
  return {};
}

Outcome<std::size_t> DurableBroker::prune() {
  const std::lock_guard lock(mutex_);
  return parts_.journal->prune();
}

}  // namespace derail::broker
