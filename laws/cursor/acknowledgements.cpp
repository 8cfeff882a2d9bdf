#include <derail/laws/cursor/acknowledgements.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::laws {

Verdict AcknowledgedDelivery::owe(Mark event) {
  Record& record = record_of(event);
  record.owed = true;
  record.owed_at = this_step();
  if (last_owed_ < event) last_owed_ = event;
  const auto place = static_cast<std::size_t>(&record - records_.data());
  undelivered_ = std::min(undelivered_, place);
  unacknowledged_ = std::min(unacknowledged_, place);
  if (record.delivered || event <= excused_ || event > last_delivered_) return {};
  return broken(
      cause::lost, fmt::format("{} gets the event at {}", consumer_, to_string(event)),
      fmt::format("{} has gone on to {} without it", consumer_, to_string(*last_delivered_)));
}

void AcknowledgedDelivery::start_after(std::optional<Mark> cursor) {
  start_ = excused_ = cursor;
  started_at_ = this_step();
  last_delivered_.reset();
  undelivered_ = unacknowledged_ = 0;
  for (Record& record : records_) {
    record = {.event = record.event, .owed = record.owed, .owed_at = record.owed_at};
  }
}

void AcknowledgedDelivery::excuse_through(Mark mark) {
  if (excused_ < mark) excused_ = mark;
}

Verdict AcknowledgedDelivery::deliver(Mark event) {
  Record& record = record_of(event);
  if (record.owed && event <= start_) {
    return citing_history(
        broken(cause::before_start,
               fmt::format("{} gets only what follows {}", consumer_, to_string(*start_)),
               "it gets the event at " + to_string(event)),
        record);
  }
  if (record.confirmed) {
    return broken(cause::needless_redelivery,
                  fmt::format("{} is done with the event at {}, as its acknowledgement was saved",
                              consumer_, to_string(event)),
                  "it gets that event again")
        .citing(record.confirmed_at, "the acknowledgement is confirmed");
  }
  if (!std::exchange(record.delivered, true)) record.delivered_at = this_step();
  if (last_delivered_ < event) last_delivered_ = event;
  const Record* const missed = first_owed(undelivered_, &Record::delivered);
  if (missed == nullptr || event < missed->event) return {};
  return citing_history(
      broken(cause::lost,
             fmt::format("{} gets the event at {}", consumer_, to_string(missed->event)),
             fmt::format("{} gets the one at {} first", consumer_, to_string(event))),
      *missed);
}

void AcknowledgedDelivery::confirmed(Mark event) {
  Record& record = record_of(event);
  record.acknowledged = true;
  if (!std::exchange(record.confirmed, true)) record.confirmed_at = this_step();
}

Verdict AcknowledgedDelivery::check_cursor(Mark cursor) {
  const Record* const open = first_owed(unacknowledged_, &Record::acknowledged);
  if (open == nullptr || cursor < open->event) return {};
  return citing_history(
      broken(cause::cursor_ahead,
             fmt::format("{} {} the event at {} before its cursor passes it", consumer_,
                         open->delivered ? "acknowledges" : "gets", to_string(open->event)),
             fmt::format("the cursor of {} is at {}", consumer_, to_string(cursor))),
      *open);
}

Verdict AcknowledgedDelivery::check_caught_up() {
  const Record* const open = first_owed(unacknowledged_, &Record::acknowledged);
  if (open == nullptr) return {};
  return citing_history(
      broken(open->delivered ? cause::never_redelivered : cause::lost,
             fmt::format("{} gets the event at {} until it acknowledges it", consumer_,
                         to_string(open->event)),
             consumer_ + (open->delivered ? " was sent it, and has not acknowledged it"
                                          : " is never sent it")),
      *open);
}

bool AcknowledgedDelivery::was_delivered(Mark event) const {
  if (event > last_delivered_) return false;
  const auto found = std::ranges::lower_bound(records_, event, {}, &Record::event);
  return found->event == event && found->delivered;
}

AcknowledgedDelivery::Record& AcknowledgedDelivery::record_of(Mark event) {
  if (records_.empty() || records_.back().event < event) {
    return records_.emplace_back(Record{.event = event});
  }
  if (records_.back().event == event) return records_.back();
  // A record that is added in the middle moves others on, which leaves both places true.
  const auto found = std::ranges::lower_bound(records_, event, {}, &Record::event);
  return found->event == event ? *found : *records_.insert(found, Record{.event = event});
}

auto AcknowledgedDelivery::first_owed(std::size_t& place, bool Record::* done) const
    -> const Record* {
  for (; place < records_.size(); ++place) {
    const Record& record = records_[place];
    if (record.owed && !(record.*done) && record.event > excused_) return &record;
  }
  return nullptr;
}

Verdict AcknowledgedDelivery::citing_history(Verdict verdict, const Record& record) const {
  const std::string event = "the event at " + to_string(record.event);
  return std::move(verdict)
      .citing(started_at_, fmt::format("the start of {} is fixed", consumer_))
      .citing(record.owed_at, event + " is accepted")
      .citing(record.delivered_at, event + " is first sent");
}

}  // namespace derail::laws
