#include <derail/assert.hpp>
#include <derail/laws/cursor/needless_work.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::laws {

void RefusalCauses::cause_ended() {
  DERAIL_ASSERT(standing_ > 0);
  --standing_;
  ++passed_;
}

Verdict RefusalCauses::refused(Request request, std::string_view what, std::string_view error,
                               std::string_view detail) const {
  if (has_cause(request)) return {};
  return broken(fmt::format("{} without cause", error),
                fmt::format("{} succeeds, unless {}", what, causes_),
                fmt::format("{} answers with {}", server_, detail.empty() ? error : detail));
}

void SavedCursor::confirmed(Mark cursor) {
  if (confirmed_ >= cursor) return;
  confirmed_ = cursor;
  confirmed_at_ = this_step();
}

Verdict SavedCursor::stored(std::optional<Mark> cursor) const {
  if (cursor >= confirmed_) return {};
  return went_back(cursor ? "its store holds " + to_string(*cursor) : "its store holds no cursor");
}

Verdict SavedCursor::resumed_from(std::optional<Mark> cursor) {
  in_memory_ = cursor;
  moved_at_ = this_step();
  if (cursor >= confirmed_) return {};
  return went_back(cursor ? "it resumes from " + to_string(*cursor) : "it starts over");
}

Verdict SavedCursor::moved_to(Mark cursor) {
  if (cursor < confirmed_) return went_back("in memory it is at " + to_string(cursor));
  if (cursor < in_memory_) {
    return broken(cause::cursor_back,
                  fmt::format("the cursor of {} stays at {} or later until it restarts", consumer_,
                              to_string(*in_memory_)),
                  "in memory it is at " + to_string(cursor))
        .citing(moved_at_, fmt::format("{} is at {}", consumer_, to_string(*in_memory_)));
  }
  in_memory_ = cursor;
  moved_at_ = this_step();
  return {};
}

Verdict SavedCursor::delivered(Mark event) const {
  if (event > confirmed_) return {};
  return broken(cause::needless_redelivery,
                fmt::format("{} gets only what follows its confirmed cursor, {}", consumer_,
                            to_string(*confirmed_)),
                fmt::format("{} gets the event at {}", consumer_, to_string(event)))
      .citing(confirmed_at_, fmt::format("cursor {} is confirmed", to_string(*confirmed_)));
}

void SavedCursor::rewind_to(std::optional<Mark> cursor) {
  confirmed_ = std::min(confirmed_, cursor);
  in_memory_ = std::min(in_memory_, cursor);
}

Verdict SavedCursor::went_back(std::string actual) const {
  return broken(cause::cursor_back,
                fmt::format("the cursor of {} stays at {} or later, as that save was confirmed",
                            consumer_, to_string(*confirmed_)),
                std::move(actual))
      .citing(confirmed_at_, fmt::format("cursor {} is confirmed", to_string(*confirmed_)));
}

void RetainedLog::appended(Mark event) {
  if (events_.empty() || events_.back().mark < event) return events_.push_back({event});
  const auto place = std::ranges::lower_bound(events_, event, {}, &CitedMark::mark);
  if (place->mark != event) events_.insert(place, {event});
}

void RetainedLog::may_drop_through(Mark mark) {
  if (droppable_ < mark) droppable_ = mark;
}

void RetainedLog::may_drop_all_but(std::size_t count) {
  if (events_.size() > count) may_drop_through(events_[events_.size() - count - 1].mark);
}

Verdict RetainedLog::check_expiry(std::string_view consumer, std::optional<Mark> cursor,
                                  Mark through) const {
  const auto untrue = [&](std::string expected) {
    return broken(
        cause::false_expiry, std::move(expected),
        fmt::format("{} is told that all through {} has expired", consumer, to_string(through)));
  };
  if (through <= cursor) {
    return untrue(fmt::format("{} goes on from {}, where it is", consumer, to_string(*cursor)));
  }
  const auto kept = droppable_
                        ? std::ranges::upper_bound(events_, *droppable_, {}, &CitedMark::mark)
                        : events_.begin();
  if (kept == events_.end() || kept->mark > through) return {};
  const std::string event = "the event at " + to_string(kept->mark);
  return untrue(event + " can be read, as no limit let it go")
      .citing(kept->step, event + " is acknowledged");
}

}  // namespace derail::laws
