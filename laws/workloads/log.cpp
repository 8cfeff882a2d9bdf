// Judges a history of the log workload. Every read starts at the beginning or at a cursor that an
// earlier read gave, so each entry that is read has a known place, whatever its cursor looks like.

#include <derail/laws/workloads/internal/checking.hpp>
#include <derail/laws/workloads/internal/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <queue>
#include <ranges>
#include <stdexcept>

namespace derail::workloads {
namespace {

using Found = std::optional<Contradiction>;

class LogChecker {
 public:
  explicit LogChecker(const HistoryOf<Log>& history)
      : history_(history), writes_(Writes::of<Log::Append>(history)) {}

  // One fault can break several laws. They are tried in the order that names it best.
  Assessment assess() {
    Assessment result;
    Found& found = result.contradiction;
    found = check_sources();
    if (!found) found = check_final_scans();
    if (!found) found = place_entries();
    if (!found) found = match_appends();
    if (!found) found = check_tail(result.unconfirmed);
    if (const auto last = last_final_read(history_); !found && last && !has_whole_scan_) {
      found = unfinished(Log::finish_law, history_, *last);
    }
    result.shows_a_write = !log_.empty();
    return result;
  }

 private:
  /// An entry of the log, with the first read that showed it.
  struct Place {
    Value value;
    OperationId read;
  };
  struct KnownCursor {
    std::size_t next;  // A read after the cursor begins at this place.
    OperationId read;
  };

  const Log::Page* page_of(OperationId id) const { return reply_to<Log::Read>(history_, id); }
  const std::optional<Cursor>& after_of(OperationId read) const {
    return request_as<Log::Read>(history_, read)->after;
  }
  Value value_of(OperationId append) const {
    return request_as<Log::Append>(history_, append)->value;
  }
  bool is_append(OperationId id) const { return request_as<Log::Append>(history_, id) != nullptr; }

  Found check_sources() {
    for (const OperationId id : history_.successes()) {
      if (is_append(id)) {
        owed_.emplace_back(value_of(id), id);
        continue;
      }
      for (const Log::Entry& entry : *page_of(id)) {
        if (Found found = writes_.check_source(Log::only_appended_law, entry.value, id))
          return found;
        const auto [last, is_new] = last_reads_.try_emplace(entry.value, id);
        if (is_new) owed_.emplace_back(entry.value, id);
        last->second = std::max(last->second, id);
      }
    }
    return std::nullopt;
  }

  /// Blames `reader`, which lacks a value that `witness` had appended or read.
  Contradiction lost(Value value, OperationId witness, OperationId reader, std::string how) const {
    Contradiction found{Log::loss_law, {cause::seen_lost, "", std::move(how)}, {witness, reader}};
    for (const OperationId append : writes_.possible(value)) {
      if (!is_append(witness) && history_[append].end < history_[reader].begin) witness = append;
    }
    if (is_append(witness)) found.violation.cause = cause::acknowledged_lost;
    found.violation.expected =
        fmt::format("{}, which {} {}, stays in the log", value, history_.client_of(witness),
                    is_append(witness) ? "appended" : "read");
    found.operations.push_back(is_append(witness) ? witness : writes_.possible(value).front());
    return found;
  }

  Contradiction lost_in_the_end(Value value, OperationId witness, OperationId last_read) const {
    return lost(
        value, witness, last_read,
        fmt::format("{}'s final reads reach the end without it", history_.client_of(last_read)));
  }

  // A client's final reads go through the log from its start, until a page is empty.
  Found check_final_scans() {
    for (std::vector<OperationId>& reads : final_reads_by_client(history_)) {
      const auto is_not_empty = [&](OperationId id) {
        return !page_of(id) || !page_of(id)->empty();
      };
      const bool ends_empty = !reads.empty() && !is_not_empty(reads.back());
      while (!reads.empty() && is_not_empty(reads.back())) reads.pop_back();

      std::unordered_map<Value, OperationId> seen;
      std::optional<OperationId> start;
      for (const OperationId id : reads | std::views::reverse) {
        if (page_of(id) == nullptr) continue;
        for (const Log::Entry& entry : *page_of(id)) seen.emplace(entry.value, id);
        if (!after_of(id)) start = id;
        if (start) break;
      }
      if (!start) continue;

      const auto missing = std::ranges::find_if(owed_, [&](const auto& owed) {
        return history_[owed.second].end < history_[reads.back()].begin &&
               !seen.contains(owed.first);
      });
      if (missing == owed_.end()) {
        has_whole_scan_ = true;
      } else if (ends_empty) {
        Contradiction found = lost_in_the_end(missing->first, missing->second, reads.back());
        found.operations.push_back(*start);
        return found;
      }
    }
    return std::nullopt;
  }

  const KnownCursor& known(const Cursor& cursor) const {
    const auto found = cursors_.find(cursor.json());
    if (found != cursors_.end()) return found->second;
    throw std::invalid_argument(fmt::format("no read gave the cursor {}", in_words(cursor)));
  }

  std::size_t first_place_of(OperationId read) const {
    return after_of(read) ? known(*after_of(read)).next : 0;
  }

  Found place_entries() {
    for (const OperationId read : history_.successes()) {
      if (is_append(read)) continue;
      std::size_t place = first_place_of(read);
      for (const auto& [cursor, value] : *page_of(read)) {
        if (place == log_.size()) log_.push_back({value, read});
        const auto [entry, is_new] =
            cursors_.try_emplace(cursor.json(), KnownCursor{place + 1, read});
        if (log_[place].value != value) return disagreement(read, place, value);
        if (entry->second.next != ++place) return misplaced(cursor, value, read);
      }
    }
    return std::nullopt;
  }

  /// Blames a read that has `value` where an earlier one had another.
  Contradiction disagreement(OperationId read, std::size_t place, Value value) const {
    const auto [other, first] = log_[place];
    const std::string& reader = history_.client_of(read);
    if (last_reads_.at(other) < read && history_[first].end < history_[read].begin) {
      return lost(other, first, read, fmt::format("{} reads {} in its place", reader, value));
    }
    const auto elsewhere = std::ranges::find(log_, value, &Place::value);
    if (place > 0 && place == first_place_of(read) && elsewhere != log_.end()) {
      return {Log::cursor_law,
              {cause::cursor_moved,
               fmt::format("a read after {} begins with {}", in_words(*after_of(read)), other),
               fmt::format("{}'s begins with {}", reader, value)},
              {known(*after_of(read)).read, first, read}};
    }
    return {Log::order_law,
            {cause::readers_disagree,
             fmt::format("{} is {}, as {} read", other,
                         place == 0 ? "first" : fmt::format("next after {}", log_[place - 1].value),
                         history_.client_of(first)),
             fmt::format("{} reads {} there", reader, value)},
            {first, read}};
  }

  /// Blames a read that gives a cursor which was given before, at another place.
  Contradiction misplaced(const Cursor& cursor, Value value, OperationId read) const {
    const KnownCursor& before = known(cursor);
    const Value other = log_[before.next - 1].value;
    return {
        Log::cursor_law,
        {cause::cursor_moved,
         fmt::format("the cursor {} names one place, that of {}", in_words(cursor), other),
         fmt::format("{} is given it at another place, with {}", history_.client_of(read), value)},
        {before.read, read}};
  }

  // Each entry takes an append of its value, which must begin before the entry is first read, and
  // before any append that is left has been acknowledged. If a value repeats, the append that
  // ends first is the best choice, since it holds the others back least.
  Found match_appends() {
    using ByEnd = std::pair<Moment, OperationId>;
    struct Candidates {
      std::size_t begun = 0;
      std::priority_queue<ByEnd, std::vector<ByEnd>, std::greater<>> ready;
    };
    std::unordered_map<Value, Candidates> by_value;
    is_matched_.resize(history_.size());
    const std::vector<OperationId>& successes = history_.successes();
    auto due = successes.begin();

    for (std::size_t place = 0; place < log_.size(); ++place) {
      const auto [value, read] = log_[place];
      while (due != successes.end() && (!is_append(*due) || is_matched_[*due])) ++due;
      const Moment seen = history_[read].end;
      const Moment deadline = std::min(seen, due == successes.end() ? never : history_[*due].end);
      const std::span<const OperationId> appends = writes_.possible(value);
      auto& [begun, ready] = by_value[value];
      for (; begun < appends.size() && history_[appends[begun]].begin < deadline; ++begun) {
        ready.emplace(history_[appends[begun]].end, appends[begun]);
      }
      if (ready.empty()) {
        const bool is_early = begun < appends.size() && history_[appends[begun]].begin < seen;
        return is_early ? overtaken(*due, appends[begun], place) : repeated(place);
      }
      is_matched_[ready.top().second] = true;
      ready.pop();
    }
    return std::nullopt;
  }

  Contradiction repeated(std::size_t place) const {
    const auto [value, read] = log_[place];
    const Place& first = *std::ranges::find(log_, value, &Place::value);
    return {Log::only_appended_law,
            {cause::repeated, fmt::format("{} is in the log once for each append of it", value),
             fmt::format("{} reads it once more, after {}", history_.client_of(read),
                         log_[place - 1].value)},
            {writes_.possible(value).front(), first.read, read}};
  }

  /// Blames a log that has `later`'s value at `place`, with that of `earlier` nowhere before it.
  Contradiction overtaken(OperationId earlier, OperationId later, std::size_t place) const {
    const Value value = value_of(earlier);
    const OperationId read = log_[place].read;
    const std::span<const Place> rest = std::span(log_).subspan(place);
    const auto behind = std::ranges::find(rest, value, &Place::value);
    if (behind == rest.end()) {
      Contradiction found = lost(value, earlier, read,
                                 fmt::format("{} reads past it to {}, which was appended later",
                                             history_.client_of(read), value_of(later)));
      found.operations.push_back(later);
      return found;
    }
    return {Log::order_law,
            {cause::out_of_order,
             fmt::format("{} comes before {}, whose append began after it was acknowledged", value,
                         value_of(later)),
             "it comes after"},
            {earlier, later, read, behind->read}};
  }

  // A recording need not mark its final reads. An empty page at the very end is then the last word.
  Found check_tail(std::size_t& unconfirmed) const {
    std::optional<OperationId> last;
    for (const OperationId id : history_.successes()) {
      if (is_append(id) || history_[id].is_final || !writes_.counts_as_final(id)) continue;
      if (page_of(id)->empty() && first_place_of(id) == log_.size()) last = id;
    }
    for (const OperationId id : history_.successes()) {
      if (!is_append(id) || is_matched_[id]) continue;
      if (last && history_[id].end < history_[*last].begin) {
        Contradiction found = lost_in_the_end(value_of(id), id, *last);
        if (!log_.empty()) found.operations.push_back(log_.back().read);
        return found;
      }
      ++unconfirmed;
    }
    return std::nullopt;
  }

  const HistoryOf<Log>& history_;
  const Writes writes_;
  /// Each acknowledgement of a value, and the first read of it, in the order of their replies.
  std::vector<std::pair<Value, OperationId>> owed_;
  std::unordered_map<Value, OperationId> last_reads_;
  std::vector<Place> log_;
  std::unordered_map<std::string_view, KnownCursor> cursors_;
  std::vector<bool> is_matched_;
  bool has_whole_scan_ = false;
};

}  // namespace

Assessment assess(const HistoryOf<Log>& history) { return LogChecker(history).assess(); }

}  // namespace derail::workloads
