#include <derail/sim/engine/label.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/edits.hpp>

#include <algorithm>
#include <map>

namespace derail::detail {
namespace {

constexpr std::string_view word_separators = "/> ";

std::string renamed(std::string_view text,
                    const std::function<std::string(std::string_view)>& new_name) {
  std::string result;
  for (const std::string_view word : split(text, word_separators)) {
    const std::size_t start = text.find(word);
    result.append(text.substr(0, start)).append(new_name(word));
    text.remove_prefix(start + word.size());
  }
  return result.append(text);
}

}  // namespace

std::string_view node_of(const Decision& site) {
  return split(site.stream, name_separators).at(kind_of_stream(site.stream).aspect.empty() ? 1 : 2);
}

std::vector<Decision> strikes_at(const Decision& site, Strike strike,
                                 std::optional<Duration> length) {
  std::vector<Decision> faults;
  for (const NamedOutcome& outcome : kind_of_stream(site.stream).outcomes) {
    if (outcome.strike != strike) continue;
    faults.emplace_back(site).outcome = {.what = std::string(outcome.name), .length = length};
  }
  return faults;
}

std::uint64_t owner_of(const Decision& site) {
  auto names = split(site.stream, name_separators);
  names.resize(kind_of_stream(site.stream).aspect.empty() ? 2 : 3);
  return stream_key(joined(names, "/"));
}

bool is_drawn(const Decision& decision) {
  if (is_timed(decision)) return false;
  const Category category = category_of(decision);
  return category != Category::parameter && category != Category::clock;
}

bool is_jitter(const Decision& decision) {
  const Category category = category_of(decision);
  return category == Category::latency || category == Category::order ||
         category == Category::clock;
}

std::uint64_t fingerprint(const Draft& draft, Matching matching) {
  Digest digest;
  const auto add_text = [&](std::string_view text) {
    digest.add(std::hash<std::string_view>{}(text));
  };
  for (const auto& [key, value] : draft.settings) {
    add_text(key);
    add_text(value);
  }
  for (const Decision& decision : draft.decisions) {
    const Outcome& outcome = decision.outcome;
    add_text(decision.stream);
    add_text(outcome.what);
    digest.add(decision.index);
    digest.add(outcome.number.value_or(-1));
    digest.add(outcome.amount.value_or(-1ns).count());
    digest.add(outcome.length.value_or(-1ns).count());
    digest.add(outcome.at.value_or(Time::min()).time_since_epoch().count());
    if (matching == Matching::by_time && is_drawn(decision)) {
      digest.add(decision.taken_at.time_since_epoch().count() + decision.draws_before);
    }
  }
  return digest.value();
}

Draft without(const Draft& draft, const std::function<bool(const Decision&)>& unwanted) {
  Draft rest{draft.settings};
  rest.decisions.reserve(draft.decisions.size());
  std::ranges::remove_copy_if(draft.decisions, std::back_inserter(rest.decisions), unwanted);
  return rest;
}

Draft without(Draft draft, std::size_t position) {
  draft.decisions.erase(draft.decisions.begin() + static_cast<std::ptrdiff_t>(position));
  return draft;
}

Draft retimed(Draft draft, const std::function<Time(Time)>& moved) {
  const auto resize = [&](Duration& length, Time start) {
    length = std::max(moved(start + length) - moved(start), std::min<Duration>(length, 1ms));
  };
  for (Decision& decision : draft.decisions) {
    Outcome& outcome = decision.outcome;
    if (decision.stream == duration_stream) resize(*outcome.amount, Time{});
    if (outcome.length) resize(*outcome.length, time_of(decision));
    if (outcome.at) outcome.at = moved(*outcome.at);
    decision.taken_at = moved(decision.taken_at);
  }
  return draft;
}

Draft warped(Draft draft, Time from, Time to) {
  return retimed(std::move(draft),
                 [&](Time time) { return time >= from ? time - (from - to) : std::min(time, to); });
}

Draft renumbered(Draft draft, bool (*which)(const Decision&)) {
  std::map<std::string, std::uint32_t> next;
  for (Decision& decision : draft.decisions) {
    if (which(decision)) decision.index = next[decision.stream]++;
  }
  return draft;
}

std::vector<std::string_view> words_of(const Decision& decision) {
  auto words = split(decision.stream, word_separators);
  std::ranges::copy(split(decision.outcome.what, word_separators), std::back_inserter(words));
  return words;
}

Draft renamed(Draft draft, const std::function<std::string(std::string_view word)>& new_name) {
  for (Decision& decision : draft.decisions) {
    if (is_parameter(decision)) continue;
    decision.stream = renamed(decision.stream, new_name);
    if (is_timed_fault(decision)) decision.outcome.what = renamed(decision.outcome.what, new_name);
  }
  return draft;
}

std::vector<Duration> nicer_than(Duration value) {
  std::vector<Duration> nicer;
  const auto offer = [&](Duration other) {
    if (other != value && std::ranges::count(nicer, other) == 0) nicer.push_back(other);
  };
  offer(0ns);
  Duration leading = 1ms;  // The place of the first digit.
  for (; leading * 10 <= value; leading *= 10) {
    for (const int digit : {1, 2, 5}) offer(leading * digit);
  }
  for (Duration lower = leading; lower < value; lower += leading) offer(lower);
  if (value == leading && value > 1ms) {
    for (const int digit : {6, 7, 8, 9}) offer(leading / 10 * digit);
  }
  for (Duration unit = leading; value % unit != 0ns; unit /= 10) {
    offer(value - value % unit);
    offer(value - value % unit + unit);
  }
  return nicer;
}

}  // namespace derail::detail
