#include <derail/laws/workloads/internal/registers.hpp>

#include <algorithm>

namespace derail::workloads::detail {
namespace {

std::vector<const Action*> required_by_end(std::span<const Action> actions) {
  std::vector<const Action*> required;
  for (const Action& action : actions) {
    if (action.is_required) required.push_back(&action);
  }
  std::ranges::sort(required, {}, &Action::end);
  return required;
}

/// Gives the state that a required action leaves, if its reply tells.
StateId shown_by(const Action& action) {
  return action.gives != no_state ? action.gives : action.needs;
}

/// Keeps the action that began last, and the last of those that show another state than it does.
class LatestTwo {
 public:
  void add(const Action& action) {
    if (shown_by(action) == no_state) return;
    if (first_ == nullptr || action.begin > first_->begin) {
      if (first_ != nullptr && shown_by(*first_) != shown_by(action)) second_ = first_;
      first_ = &action;
    } else if (shown_by(action) != shown_by(*first_) &&
               (second_ == nullptr || action.begin > second_->begin)) {
      second_ = &action;
    }
  }

  [[nodiscard]] const Action* showing_other_than(StateId state) const {
    return first_ != nullptr && shown_by(*first_) == state ? second_ : first_;
  }

 private:
  const Action* first_ = nullptr;
  const Action* second_ = nullptr;
};

/// Says what is known of one state at some moment.
struct Provenance {
  std::size_t writers = 0;  // The register's start counts as one.
  const Action* last_writer = nullptr;
  const Action* first_reader = nullptr;
  const Action* first_swap = nullptr;
};

std::optional<PlainConflict> check_reader(const Action& reader, Provenance& known,
                                          const LatestTwo& before) {
  using Kind = PlainConflict::Kind;
  if (known.writers == 0) return PlainConflict{Kind::no_source, &reader};
  if (known.first_reader == nullptr) known.first_reader = &reader;

  Moment written_by = known.last_writer != nullptr ? known.last_writer->end : 0;
  const Action* const other = before.showing_other_than(reader.needs);
  const Action* witness = nullptr;
  if (known.writers == 1 && other != nullptr && other->begin < written_by) {
    witness = known.first_reader;
    written_by = witness->end;
  }
  if (other != nullptr && other->begin > written_by) {
    return PlainConflict{Kind::stale, &reader, other, known.last_writer, witness};
  }
  if (shown_by(reader) == reader.needs) return std::nullopt;
  if (known.writers == 1 && known.first_swap != nullptr) {
    return PlainConflict{Kind::swapped_twice, &reader, known.first_swap, known.last_writer};
  }
  known.first_swap = &reader;
  return std::nullopt;
}

std::size_t count_of_states(std::span<const Action> actions) {
  std::size_t count = 1;
  for (const Action& action : actions) {
    for (const StateId state : {action.needs, action.avoids, action.gives}) {
      if (state != no_state) count = std::max(count, std::size_t{state} + 1);
    }
  }
  return count;
}

// If a reply needs a state that only one action writes, that action is done by then.
void require_only_writers(std::vector<Action>& actions, std::size_t states) {
  std::vector<std::size_t> counts(states);
  std::vector<Action*> writers(states);
  for (Action& action : actions) {
    if (action.gives == no_state || action.gives == 0) continue;
    ++counts[action.gives];
    writers[action.gives] = &action;
  }
  for (const Action* reader : required_by_end(actions)) {
    while (reader->needs != no_state && counts[reader->needs] == 1) {
      Action& writer = *writers[reader->needs];
      if (writer.is_required && writer.end <= reader->end) break;
      writer.is_required = true;
      writer.end = std::min(writer.end, reader->end);
      reader = &writer;
    }
  }
}

/// Tells for each state whether a reply needs it, or it can lead to one that a reply needs.
std::vector<bool> needed_states(std::span<const Action> actions, std::size_t states) {
  std::vector<std::pair<StateId, StateId>> sources;
  std::vector<StateId> pending;
  for (const Action& action : actions) {
    if (action.needs == no_state) continue;
    if (action.is_required) {
      pending.push_back(action.needs);
    } else {
      sources.emplace_back(action.gives, action.needs);
    }
  }
  std::ranges::sort(sources);
  std::vector<bool> is_needed(states);
  while (!pending.empty()) {
    const StateId state = pending.back();
    pending.pop_back();
    if (is_needed[state]) continue;
    is_needed[state] = true;
    for (const auto& source :
         std::ranges::equal_range(sources, state, {}, &std::pair<StateId, StateId>::first)) {
      pending.push_back(source.second);
    }
  }
  return is_needed;
}

// A state that is not needed can only serve a reply that avoids another. Once no reply avoids it
// in turn, it is like every other such state, and one state stands for them all.
void merge_unneeded_states(std::vector<Action>& actions, std::size_t states) {
  const std::vector<bool> is_needed = needed_states(actions, states);
  std::vector<Moment> avoided_until(states);
  for (const Action& action : actions) {
    if (action.avoids == no_state) continue;
    avoided_until[action.avoids] = std::max(avoided_until[action.avoids], action.end);
  }
  const Moment any_avoided_until = std::ranges::max(avoided_until);
  std::erase_if(actions, [&](const Action& one) {
    return !one.is_required && !is_needed[one.gives] &&
           one.begin > (one.needs == no_state ? any_avoided_until : avoided_until[one.needs]);
  });

  const auto merged = static_cast<StateId>(states);
  for (Action& action : actions) {
    if (action.gives == no_state || is_needed[action.gives]) continue;
    if (action.begin > avoided_until[action.gives]) {
      action.gives = merged;
    } else if (action.end == never) {
      action.end = avoided_until[action.gives];
      action.gives_later = merged;
    }
  }
}

}  // namespace

std::optional<PlainConflict> find_plain_conflict(std::span<const Action> actions) {
  std::vector<Provenance> states(count_of_states(actions));
  states[0].writers = 1;
  // For each action that has begun, this holds the latest of those that had ended by then.
  std::vector<LatestTwo> before;
  before.reserve(actions.size());
  LatestTwo ended;
  for (const Action* const reader : required_by_end(actions)) {
    while (before.size() < actions.size() && actions[before.size()].begin < reader->end) {
      const Action& begun = actions[before.size()];
      before.push_back(ended);
      if (begun.gives == no_state) continue;
      Provenance& known = states[begun.gives];
      ++known.writers;
      if (known.last_writer == nullptr || begun.end > known.last_writer->end) {
        known.last_writer = &begun;
      }
    }
    if (reader->needs != no_state) {
      const LatestTwo& earlier = before[reader - actions.data()];
      if (auto conflict = check_reader(*reader, states[reader->needs], earlier)) return conflict;
    }
    ended.add(*reader);
  }
  return std::nullopt;
}

std::vector<Action> simplified(std::vector<Action> actions) {
  const std::size_t states = count_of_states(actions);
  require_only_writers(actions, states);
  merge_unneeded_states(actions, states);
  return actions;
}

}  // namespace derail::workloads::detail
