#include <derail/sim/engine/internal/decider.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace derail::detail {
namespace {

// A choice may be named "2" or "60s", which reads back as a number or an amount.
bool is_choice(const Outcome& listed, std::string_view name) {
  if (!listed.what.empty()) return normalized(listed.what) == normalized(name);
  if (listed.number) return listed.number == parse_integer(name);
  return listed.amount && listed.amount == parse_duration(name);
}

}  // namespace

// The slow half of deciding: finding listed decisions and recording taken ones.
// Its hash tables are only ever looked up, never iterated.
class Decider::Books {
 public:
  struct Use {
    bool used = false;
    std::string misfit;
  };

  struct StreamState {
    std::vector<std::size_t> listed;  // Positions in the script, in matching order.
    std::size_t next_by_time = 0;
    std::unordered_map<std::uint32_t, std::size_t> matched;
    std::unordered_set<std::uint32_t> recorded;
    Time instant = Time::min();
    std::uint32_t draws_before = 0;
  };

  Books(const Time& now, const Script* script, Recorder recorder)
      : now_(now), script_(script), recorder_(std::move(recorder)) {
    if (script == nullptr) return;
    const auto& decisions = script->decisions;
    uses.resize(decisions.size());
    std::vector<std::size_t> order(decisions.size());
    for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
    std::ranges::stable_sort(order, {}, [&](std::size_t i) {
      const Decision& decision = decisions[i];
      const bool timed = script->matching == Matching::by_time && !decision.outcome.at;
      return timed ? std::pair(decision.taken_at, decision.draws_before)
                   : std::pair(Time{}, decision.index);
    });
    for (const std::size_t position : order) {
      StreamState& state = streams[stream_key(decisions[position].stream)];
      state.listed.push_back(position);
      if (script->matching == Matching::by_index) {
        state.matched.emplace(decisions[position].index, position);
      }
    }
  }

  /// One draw. `read` turns a listed outcome into a value, or nothing if it does not fit;
  /// `write` turns a value into its outcome, or nothing if it is the simplest.
  template <class Value>
  Value draw(const StreamName& stream, std::uint32_t index, Value value, auto read, auto allowed,
             auto write) {
    if (closed || (!recorder_ && !streams.contains(stream.key))) return value;
    StreamState& state = streams[stream.key];
    state.draws_before = std::exchange(state.instant, now_) == now_ ? state.draws_before + 1 : 0;
    if (const auto position = match(state, index)) {
      if (const std::optional<Value> listed = read(script_->decisions[*position].outcome)) {
        value = *listed;
        uses[*position].used = true;
      } else {
        uses[*position].misfit = allowed();
      }
    }
    if (!recorder_) return value;
    std::optional<Outcome> outcome = write(value);
    // A held or duplicated message can meet one decision twice.
    if (outcome && state.recorded.insert(index).second) {
      recorder_({stream.text(), index, std::move(*outcome), now_, state.draws_before});
    }
    return value;
  }

  void record(std::string stream, std::uint32_t index, Outcome outcome) {
    const Time due = std::max(now_, outcome.at.value_or(now_));
    if (recorder_ && !closed) recorder_({std::move(stream), index, std::move(outcome), due});
  }

  std::unordered_map<std::uint64_t, StreamState> streams;
  std::vector<Use> uses;
  bool closed = false;

 private:
  std::optional<std::size_t> match(StreamState& state, std::uint32_t index) const {
    if (state.listed.empty()) return std::nullopt;
    if (const auto found = state.matched.find(index); found != state.matched.end()) {
      return found->second;
    }
    if (script_->matching == Matching::by_index || state.next_by_time == state.listed.size()) {
      return std::nullopt;
    }
    const auto moment_of = [&](std::size_t position) {
      const Decision& listed = script_->decisions[position];
      return std::pair(listed.taken_at, listed.draws_before);
    };
    const std::pair moment(now_, state.draws_before);
    const auto waiting = std::span(state.listed).subspan(state.next_by_time);
    if (moment < moment_of(waiting.front())) return std::nullopt;
    // Entries before one for this very moment belonged to draws that are gone.
    const auto exact = std::ranges::lower_bound(waiting, moment, {}, moment_of);
    if (exact != waiting.end() && moment_of(*exact) == moment) {
      state.next_by_time += exact - waiting.begin();
    }
    const std::size_t position = state.listed[state.next_by_time++];
    state.matched.emplace(index, position);
    return position;
  }

  const Time& now_;
  const Script* script_;
  Recorder recorder_;
};

Decider::Decider(const Time& now, Digest& digest, std::uint64_t seed, const Script* script,
                 Recorder recorder)
    : digest_(digest), seed_(combine(seed, hash_name("seed"))), script_(script) {
  if (script != nullptr || recorder) {
    books_ = std::make_unique<Books>(now, script, std::move(recorder));
  }
}

Decider::~Decider() = default;

std::int64_t Decider::book_number(const StreamName& stream, std::uint32_t index, Bounds bounds,
                                  std::int64_t value) {
  return books_->draw(
      stream, index, value,
      [&](const Outcome& listed) {
        const auto number = listed.number;
        return number >= bounds.least && number <= bounds.most ? number : std::nullopt;
      },
      [&] { return fmt::format("a number from {} to {}", bounds.least, bounds.most); },
      [&](std::int64_t taken) {
        return taken == bounds.simplest ? std::nullopt : std::optional(Outcome{.number = taken});
      });
}

Duration Decider::book_amount(const StreamName& stream, std::uint32_t index, AmountBounds bounds,
                              Duration value) {
  return books_->draw(
      stream, index, value,
      [&](const Outcome& listed) {
        const auto amount = listed.number == 0 ? std::optional(0ns) : listed.amount;
        const bool fits = listed.what.empty() && amount >= bounds.least && amount <= bounds.most;
        return fits ? amount : std::nullopt;
      },
      [&] {
        return fmt::format("a duration from {} to {}", to_string(bounds.least),
                           to_string(bounds.most));
      },
      [&](Duration taken) {
        return taken == bounds.simplest ? std::nullopt : std::optional(Outcome{.amount = taken});
      });
}

Pick Decider::book_pick(const StreamName& stream, std::uint32_t index,
                        std::span<const std::string_view> names, Pick value) {
  return books_->draw(
      stream, index, value,
      [&](const Outcome& listed) -> std::optional<Pick> {
        const auto found = std::ranges::find_if(
            names, [&](std::string_view name) { return is_choice(listed, name); });
        if (found == names.end()) return std::nullopt;
        const auto choice = static_cast<std::size_t>(found - names.begin());
        if (listed.what.empty()) return Pick{choice};
        if (listed.amount.value_or(0ns) < 0ns) return std::nullopt;
        return Pick{choice, listed.amount, listed.length};
      },
      [&] {
        std::vector<std::string_view> open(names.begin(), names.end());
        std::erase(open, "");
        return "one of: " + joined(open);
      },
      [&](const Pick& taken) -> std::optional<Outcome> {
        if (taken.choice == 0) return std::nullopt;
        return Outcome{.what = std::string(names[taken.choice]),
                       .amount = taken.amount,
                       .length = taken.length};
      });
}

std::vector<std::size_t> Decider::timed_entries(const StreamName& prefix, bool nested) const {
  std::vector<std::size_t> positions;
  if (nested) {
    for (std::size_t i = 0; i < script_->decisions.size(); ++i) {
      const std::string_view stream = entry(i).stream;
      if (entry(i).outcome.at && stream_key(stream.substr(0, stream.find('/'))) == prefix.key) {
        positions.push_back(i);
      }
    }
  } else if (const auto found = books_->streams.find(prefix.key); found != books_->streams.end()) {
    positions = found->second.listed;
  }
  return positions;
}

const Decision& Decider::entry(std::size_t position) const { return script_->decisions[position]; }

Time Decider::last_listed_time() const {
  Time last{};
  for (const Decision& decision : script_->decisions) {
    const Outcome& outcome = decision.outcome;
    if (outcome.at) last = std::max(last, *outcome.at + outcome.length.value_or(0ns));
  }
  return last;
}

void Decider::use(std::size_t position) { books_->uses[position].used = true; }

void Decider::reject(std::size_t position, std::string allowed) {
  books_->uses[position].misfit = std::move(allowed);
}

void Decider::record(std::string stream, std::uint32_t index, Outcome outcome) {
  books_->record(std::move(stream), index, std::move(outcome));
}

std::vector<UnusedDecision> Decider::unused() const {
  std::vector<UnusedDecision> result;
  for (std::size_t i = 0; replaying() && i < books_->uses.size(); ++i) {
    if (!books_->uses[i].used) result.push_back({i, books_->uses[i].misfit});
  }
  return result;
}

void Decider::close() {
  if (books_) books_->closed = true;
}

}  // namespace derail::detail
