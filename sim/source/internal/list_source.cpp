#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/source/internal/list_source.hpp>
#include <derail/sim/world/values/generated_value.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace derail::detail {
namespace {

// A parameter's choice may be named "2" or "60s", which reads back as a number or a duration.
bool has_name(const Outcome& listed, std::string_view name) {
  if (!listed.what.empty()) return normalized(listed.what) == normalized(name);
  if (listed.number) return listed.number == parse_integer(name);
  return listed.amount && listed.amount == parse_duration(name);
}

// Gives nothing if the outcome does not fit this draw.
std::optional<Answer> answer_of(const Draw& draw, const Outcome& listed) {
  const Shape shape = info_of(draw.kind).shape;
  if (shape == Shape::generated) {
    if (!draw.generated->take(listed.what)) return std::nullopt;
    return Answer{GeneratedValue::taken};
  }
  if (shape != Shape::named) {
    std::optional<std::int64_t> value = listed.number;
    if (shape == Shape::duration && value != 0) {
      value = listed.amount && listed.what.empty() ? std::optional(listed.amount->count())
                                                   : std::nullopt;
    }
    if (value < draw.range.least || value > draw.range.most) return std::nullopt;
    return Answer{*value};
  }
  const auto outcomes = draw.outcomes();
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (!draw.is_open(i) || !has_name(listed, outcomes[i].name)) continue;
    Answer answer{static_cast<std::int64_t>(i)};
    if (outcomes[i].takes == Takes::nothing) return answer;
    if (listed.amount.value_or(0ns) < 0ns) return std::nullopt;
    // No outcome has a use for both, so a case may say either `by` or `for`.
    answer.duration = listed.length.value_or(listed.amount.value_or(no_duration));
    return answer;
  }
  return std::nullopt;
}

std::string allowed_by(const Draw& draw) {
  const auto [simplest, least, most] = draw.range;
  const Shape shape = info_of(draw.kind).shape;
  if (shape == Shape::generated) return draw.generated->misfit();
  if (shape == Shape::number) return fmt::format("a number from {} to {}", least, most);
  if (shape == Shape::duration) {
    return fmt::format("a duration from {} to {}", to_string(Duration(least)),
                       to_string(Duration(most)));
  }
  std::vector<std::string_view> open;
  for (std::size_t i = 0; i < draw.outcomes().size(); ++i) {
    if (draw.is_open(i)) open.push_back(draw.outcomes()[i].name);
  }
  return "one of: " + joined(open);
}

}  // namespace

ListSource::ListSource(const DecisionList& list, Source& rest)
    : Layer(rest), list_(list), noise_(list), uses_(list.decisions.size()) {
  const auto by_time = [&](std::size_t position) {
    return list.matching == Matching::by_time && !list.decisions[position].outcome.at;
  };
  std::vector<std::size_t> order(list.decisions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t position) {
    return by_time(position) ? listed_time(position) : DrawTime{{}, list.decisions[position].index};
  });
  for (const std::size_t position : order) {
    const Decision& decision = list.decisions[position];
    Stream& stream = streams_[stream_key(decision.stream)];
    if (stream.listed.empty()) {
      kinds_ |= kinds_of(decision.stream);
      stream.is_noise = can_be_noise(kind_of_stream(decision.stream));
    }
    stream.listed.push_back(position);
    if (!by_time(position)) stream.by_index.emplace(decision.index, position);
  }
}

void ListSource::begin(const WorldView& world) {
  Layer::begin(world);
  noise_.begin(world.rules);
}

bool ListSource::may_differ(Kind kind) const {
  return kinds_[place(kind)] || noise_.covers(kind) || Layer::may_differ(kind);
}

Answer ListSource::decide(const Draw& draw) {
  // The source below is asked even so, since its later answers may depend on that.
  Answer unlisted = Layer::decide(draw);
  if (const auto rolled = noise_.roll(draw)) {
    unlisted = {rolled->value};
    uses_[&rolled->line - list_.decisions.data()].taken = true;
  }
  const auto stream = kinds_[place(draw.kind)] ? streams_.find(draw.key()) : streams_.end();
  if (stream == streams_.end()) return unlisted;
  const DrawTime previous =
      std::exchange(stream->second.last, draw_time_after(stream->second.last));
  const auto position = match(stream->second, draw.index, std::max(previous.time, Time{}));
  if (!position) return unlisted;
  const auto listed = answer_of(draw, list_.decisions[*position].outcome);
  if (listed) {
    uses_[*position].taken = true;
  } else {
    uses_[*position].misfit = allowed_by(draw);
  }
  return listed.value_or(unlisted);
}

Layer::DrawTime ListSource::listed_time(std::size_t position) const {
  return {list_.decisions[position].taken_at, list_.decisions[position].draws_before};
}

std::optional<std::size_t> ListSource::match(Stream& stream, std::uint32_t index,
                                             Time previous) const {
  if (const auto found = stream.by_index.find(index); found != stream.by_index.end()) {
    return found->second;
  }
  if (list_.matching == Matching::by_index) return std::nullopt;
  const auto passed_over = match_by_time(stream, index, previous);
  if (!passed_over) return std::nullopt;
  stream.next_by_time += *passed_over;
  const std::size_t position = stream.listed[stream.next_by_time++];
  stream.index_shift = std::int64_t{list_.decisions[position].index} - index;
  return stream.by_index[index] = position;
}

std::optional<std::size_t> ListSource::match_by_time(const Stream& stream, std::uint32_t index,
                                                     Time previous) const {
  const auto waiting = std::span(stream.listed).subspan(stream.next_by_time);
  const auto first_from = [&](DrawTime time) -> std::size_t {
    return std::ranges::lower_bound(waiting, time, {},
                                    [&](std::size_t at) { return listed_time(at); }) -
           waiting.begin();
  };
  // Entries before one for this very moment belonged to draws that are gone.
  const std::size_t ahead = first_from(stream.last);
  if (ahead < waiting.size() && listed_time(waiting[ahead]) == stream.last) return ahead;
  if (!stream.is_noise) return ahead > 0 ? std::optional<std::size_t>(0) : std::nullopt;

  // A draw of noise takes the nearest entry, since a deleted latency makes later draws a little
  // early. It must not take that of a draw which is still to come, so it has to be clearly nearer
  // than the draw before it, and the count of draws has to agree unless that is lost already.
  const Time behind = ahead > 0 ? listed_time(waiting[ahead - 1]).time : previous;
  if (ahead < waiting.size()) {
    const Decision& next = list_.decisions[waiting[ahead]];
    const Duration early = next.taken_at - now();
    const bool is_due = ahead > 0 || index + stream.index_shift >= next.index;
    if (is_due && early < now() - behind && early < (now() - previous) / 2) return ahead;
  }
  return ahead > 0 ? std::optional(first_from({behind, 0})) : std::nullopt;
}

std::vector<TimedOperation> ListSource::operations(const Site& site, const Load& load) {
  std::vector<TimedOperation> all = Layer::operations(site, load);
  const auto stream = streams_.find(site.key);
  if (stream == streams_.end()) return all;
  std::erase_if(all, [&](const auto& other) { return stream->second.by_index.contains(other.id); });
  for (const std::size_t position : stream->second.listed) {
    const Decision& listed = list_.decisions[position];
    const auto at = listed.outcome.at;
    if (!at || listed.outcome != Outcome{.at = at} || listed.index > most_operations) {
      uses_[position].misfit = "a time, such as `at 20ms`";
    } else {
      all.push_back({listed.index, *at});
    }
  }
  std::ranges::stable_sort(all, {}, &TimedOperation::id);
  return all;
}

std::vector<TimedFault> ListSource::timed_faults(const Routes& routes) {
  std::vector<TimedFault> all = Layer::timed_faults(routes);
  std::erase_if(all, [&](const TimedFault& other) {
    const auto stream = streams_.find(stream_key(other.stream));
    return stream != streams_.end() && stream->second.by_index.contains(other.index);
  });
  for (std::size_t position = 0; position < list_.decisions.size(); ++position) {
    const Decision& listed = list_.decisions[position];
    if (!listed.outcome.at || kind_of_stream(listed.stream).kind != Kind::timed_fault) continue;
    try {
      all.push_back({parse_fault_step(listed.outcome), listed.stream, listed.index});
    } catch (const InputError& error) {
      uses_[position].misfit = error.what();
    }
  }
  return all;
}

std::optional<Time> ListSource::horizon() const {
  std::optional<Time> last = Layer::horizon();
  for (const Decision& decision : list_.decisions) {
    const Outcome& outcome = decision.outcome;
    if (last && outcome.at) last = std::max(*last, *outcome.at + outcome.length.value_or(0ns));
  }
  return last;
}

void ListSource::took(const std::function<Decision()>& describe) {
  Layer::took(describe);
  const Decision taken = describe();
  const auto stream = streams_.find(stream_key(taken.stream));
  if (stream == streams_.end()) return;
  const auto listed = stream->second.by_index.find(taken.index);
  if (listed != stream->second.by_index.end()) uses_[listed->second].taken = true;
}

std::vector<UnusedDecision> ListSource::unused() const {
  std::vector<UnusedDecision> result;
  for (std::size_t position = 0; position < uses_.size(); ++position) {
    if (!uses_[position].taken) result.push_back({position, uses_[position].misfit});
  }
  return result;
}

}  // namespace derail::detail
