#include <derail/sim/engine/label.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/source/internal/noise.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>
#include <derail/sim/world/settings/internal/rules.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace derail::detail {
namespace {

constexpr std::string_view word_separators = "/> ";

std::string renamed(std::string_view text, const Renaming& names) {
  std::string result;
  for (const std::string_view word : split(text, word_separators)) {
    const std::size_t start = text.find(word);
    const auto found = names.find(word);
    result.append(text.substr(0, start)).append(found == names.end() ? word : found->second);
    text.remove_prefix(start + word.size());
  }
  return result.append(text);
}

}  // namespace

const NamedOutcome* named_outcome(const Decision& decision) {
  const auto outcomes = kind_of_stream(decision.stream).outcomes;
  const auto found =
      std::ranges::find(outcomes, normalized(decision.outcome.what), &NamedOutcome::name);
  return found == outcomes.end() ? nullptr : &*found;
}

std::optional<Recipe> recipe_of(const Decision& decision) {
  if (kind_of_stream(decision.stream).kind != Kind::generated_value) return std::nullopt;
  return GeneratedOutcome::parse(decision.outcome.what).recipe;
}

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

bool shapes_the_world(const Decision& decision) {
  const Category category = category_of(decision);
  return category == Category::parameter || category == Category::clock ||
         category == Category::noise;
}

bool is_drawn(const Decision& decision) {
  return !is_timed(decision) && !shapes_the_world(decision);
}

bool is_jitter(const Decision& decision) {
  const Category category = category_of(decision);
  return category == Category::latency || category == Category::order ||
         category == Category::clock;
}

bool is_noise(const Decision& decision) { return can_be_noise(kind_of_stream(decision.stream)); }

Decision fault_phase_of(Duration length) {
  return {Draw{Kind::fault_phase}.stream(), 0, {.amount = length}};
}

Decision timed_fault_for(const Draft& draft, Fault fault, Outcome outcome) {
  const Label name = Label::of_lasting(all_faults[place(fault)].name);
  Decision added{Draw{Kind::timed_fault, site_of(Kind::timed_fault, name)}.stream(), 0,
                 std::move(outcome)};
  for (const Decision& other : draft.decisions) {
    if (other.stream == added.stream) added.index = std::max(added.index, other.index + 1);
  }
  return added;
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
    if (matching == Matching::by_time && !is_timed(decision)) {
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
    if (outcome.amount && is_fault_phase(decision)) resize(*outcome.amount, Time{});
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

Draft pinned(Draft draft) {
  for (Decision& decision : draft.decisions) {
    if (is_timed(decision) && is_operation(decision)) decision.outcome.at = decision.taken_at;
  }
  return draft;
}

Draft with_fault_phase(Draft draft) {
  if (std::ranges::any_of(draft.decisions, is_fault_phase)) return draft;
  Time last{};
  for (const Decision& decision : draft.decisions) {
    if (is_timed(decision))
      last = std::max(last, time_of(decision) + decision.outcome.length.value_or(0ns));
  }
  draft.decisions.insert(draft.decisions.begin(),
                         fault_phase_of(last.time_since_epoch() + after_last_step));
  return draft;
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

std::string subject_of(const Decision& decision, const WorldFacts& world) {
  if (category_of(decision) == Category::fault) return std::string(node_of(decision));
  std::vector<std::string_view> words = words_of(decision);
  if (is_timed_fault(decision)) {
    const FaultStep step = parse_fault_step(decision.outcome);
    const auto left = split(step.left.phrase, " "), right = split(step.right.phrase, " ");
    const auto& fewer = right.empty() || left.size() <= right.size() ? left : right;
    std::erase_if(words, [&](std::string_view word) {
      return std::ranges::count(fewer, normalized(word)) == 0;
    });
  }
  const auto found = std::ranges::find_if(
      words, [&](std::string_view word) { return world.node(word) != nullptr; });
  return found == words.end() ? "" : std::string(*found);
}

void rename(Decision& decision, const Renaming& names) {
  const Category category = category_of(decision);
  if (category == Category::parameter || category == Category::noise) return;
  // The family is no node, whatever the nodes are called.
  const std::size_t slash = decision.stream.find('/');
  decision.stream.replace(slash, std::string::npos,
                          renamed(std::string_view(decision.stream).substr(slash), names));
  if (category == Category::timed_fault)
    decision.outcome.what = renamed(decision.outcome.what, names);
}

Draft renamed(Draft draft, const Renaming& names) {
  for (Decision& decision : draft.decisions) rename(decision, names);
  return draft;
}

Renaming swap_of(const std::string& one, const std::string& other,
                 std::span<const Decision> draws) {
  // For each label, the stores that each of the two nodes calls with it.
  std::map<std::string_view, std::array<std::set<std::string_view>, 2>> stores;
  for (const Decision& draw : draws) {
    if (kind_of_stream(draw.stream).roll != Roll::call_latency) continue;
    const auto names = split(draw.stream, "/");
    if (names[2] == one || names[2] == other) stores[names[3]][names[2] == other].insert(names[1]);
  }
  Renaming swap{{one, other}, {other, one}};
  for (const auto& [label, called] : stores) {
    if (called[0].size() != 1 || called[1].size() != 1) continue;
    const std::string_view mine = *called[0].begin(), theirs = *called[1].begin();
    if (swap.contains(mine) || swap.contains(theirs)) continue;
    swap.emplace(mine, theirs);
    swap.emplace(theirs, mine);
  }
  return swap;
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
