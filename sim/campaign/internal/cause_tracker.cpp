#include <derail/assert.hpp>
#include <derail/sim/campaign/internal/cause_tracker.hpp>
#include <derail/sim/campaign/internal/folder.hpp>
#include <derail/sim/case/internal/atomic_file.hpp>
#include <derail/sim/engine/hash.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace derail::campaign {
namespace {

constexpr int most_tries = 4;
/// A case this small is not worth another seed.
constexpr std::uint64_t few_decisions = 3;

bool is_finished(const Cause& cause) { return !cause.page_path.empty(); }

bool is_costly(const Cause& cause) { return cause.law == no_hang_law || cause.law == memory_law; }

std::string slug(std::string_view text) {
  std::string words;
  for (const char any_case : text.substr(0, 32)) {
    const char c = lower_case(any_case);
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      words += c;
    } else if (!words.empty() && !words.ends_with('-')) {
      words += '-';
    }
  }
  return words.empty() || words.ends_with('-') ? words : words + '-';
}

}  // namespace

CauseTracker::CauseTracker(const Request& request, CampaignRecord& campaign)
    : request_(request), campaign_(campaign) {
  for (std::size_t target = 0; target < request.targets.size(); ++target) {
    request.known.excuse_all(results(target));
    for (Cause& cause : results(target).causes) {
      if (!is_file(path_in(request.folder, cause.case_path))) cause.case_path.clear();
      if (cause.case_path.empty() || !is_file(path_in(request.folder, cause.page_path))) {
        cause.page_path.clear();
        if (cause.label == other_causes) continue;  // How its seed failed is not on record.
        states_[{target, cause.law, cause.label}].untried =
            FailureGroup{.seed = cause.seed,
                         .law = cause.law,
                         .violation = {cause.label, cause.expected, cause.actual}};
      }
    }
  }
}

ScenarioResults& CauseTracker::results(std::size_t target) const {
  return campaign_.shards.front().targets[target].results;
}

Cause* CauseTracker::find(const Key& key) const {
  const auto& [target, law, label] = key;
  return find_cause(results(target).causes, law, label);
}

CauseTracker::Key CauseTracker::key_of(std::size_t target, const std::string& law,
                                       const std::string& label) const {
  Key key{target, law, label};
  if (results(target).causes.size() >= most_causes && !states_.contains(key) && !find(key)) {
    return {target, law, std::string(other_causes)};
  }
  return key;
}

CauseTracker::Key CauseTracker::key_of(const Inquiry& inquiry, const TaskReport& report) const {
  const FailureGroup& seen = inquiry.group;
  const bool confirmed = report.law == seen.law && report.violation.cause == seen.violation.cause;
  return confirmed ? Key{inquiry.target, seen.law, inquiry.label}
                   : key_of(inquiry.target, report.law, report.violation.cause);
}

Cause& CauseTracker::find_or_add(const Key& key, const FailureGroup& group) {
  if (Cause* const known = find(key)) return *known;
  const auto& [target, law, label] = key;
  Cause& cause = results(target).causes.emplace_back(
      Cause{.law = law,
            .label = label,
            .seed = group.seed,
            .expected = group.violation.expected,
            .actual = group.violation.actual,
            .replay = replay_command(request_.targets[target], group.seed, request_.program)});
  request_.known.excuse(results(target), cause);
  return cause;
}

const Cause* CauseTracker::note(std::size_t target, FailureGroup group) {
  const Key seen = key_of(target, group.law, group.violation.cause);
  CauseState& state = states_[seen];
  Key counted = seen;
  while (const auto& other = states_[counted].turned_out) counted = *other;
  Cause& cause = find_or_add(counted, group);
  const bool is_new = cause.count == 0;
  cause.count += group.count;
  const auto rank = [](const FailureGroup& run) { return std::pair(run.events, run.seed); };
  if (!state.shortest || rank(group) < rank(*state.shortest)) state.shortest = group;
  if (!state.turned_out && (!state.untried || group.events < state.untried->events)) {
    state.untried = std::move(group);
  }
  return is_new ? &cause : nullptr;
}

Inquiry CauseTracker::open(const Key& key, CauseState& state) {
  DERAIL_ASSERT(state.untried.has_value());
  state.open = true;
  ++state.tries;
  return {std::get<0>(key), std::get<2>(key), *std::exchange(state.untried, std::nullopt)};
}

bool CauseTracker::awaits_inquiry(const Key& key, const CauseState& state) {
  return state.untried && state.tries == 0 && !is_finished(*find(key));
}

std::size_t CauseTracker::awaiting_inquiry() {
  return std::ranges::count_if(
      states_, [&](const auto& entry) { return awaits_inquiry(entry.first, entry.second); });
}

std::optional<Inquiry> CauseTracker::open_first_inquiry(const CanWait& can_wait) {
  for (auto& [key, state] : states_) {
    if (awaits_inquiry(key, state) && !can_wait(std::get<0>(key))) return open(key, state);
  }
  return std::nullopt;
}

std::optional<Inquiry> CauseTracker::open_further_inquiry(const CanWait& can_wait) {
  for (auto& [key, state] : states_) {
    if (!state.untried || state.open || state.tries >= most_tries) continue;
    if (awaits_inquiry(key, state) || can_wait(std::get<0>(key))) continue;
    const Cause& cause = *find(key);
    if (!is_finished(cause) || (cause.decisions > few_decisions && !is_costly(cause)))
      return open(key, state);
  }
  return std::nullopt;
}

std::optional<Inquiry> CauseTracker::open_final_inquiry(const CanWait& can_wait) {
  for (auto& [key, state] : states_) {
    if (!state.shortest || state.turned_out || state.open || can_wait(std::get<0>(key))) continue;
    const Cause& cause = *find(key);
    state.untried = std::exchange(state.shortest, std::nullopt);
    if (is_finished(cause) && (cause.seed == state.untried->seed || is_costly(cause))) continue;
    Inquiry inquiry = open(key, state);
    inquiry.is_final = true;
    return inquiry;
  }
  return std::nullopt;
}

// A cause that a fresh process has shown stays, and loses only the one run that did not repeat.
void CauseTracker::recount(const Key& seen, const Key& found, const FailureGroup& group) {
  Cause& doubted = *find(seen);
  const std::uint64_t moved = doubted.case_path.empty() ? doubted.count : doubted.count > 1;
  doubted.count -= moved;
  if (doubted.count == 0) {
    std::erase_if(results(std::get<0>(seen)).causes, [](const Cause& c) { return c.count == 0; });
    states_[seen] = {.turned_out = found};
  }
  states_[found].turned_out.reset();
  Cause& cause = find_or_add(found, group);
  cause.count = std::max<std::uint64_t>(cause.count + moved, 1);
}

void CauseTracker::file(const Inquiry& inquiry, const TaskReport& report) {
  const FailureGroup& group = inquiry.group;
  const bool last = !report.explanation.page.empty();
  const Key seen{inquiry.target, group.law, inquiry.label};
  const Key key = key_of(inquiry, report);
  if (key != seen) {
    if (!last) return;
    recount(seen, key, group);
  }

  Cause& cause = *find(key);
  const bool is_better = report.decisions < cause.decisions || (inquiry.is_final && key == seen);
  if (is_finished(cause) && !(last && is_better)) return;
  const std::string stem = file_stem(key);
  detail::replace_file(path_in(request_.folder, stem + ".toml"), report.case_text);
  cause.case_path = stem + ".toml";
  cause.seed = group.seed;
  cause.expected = report.violation.expected;
  cause.actual = report.violation.actual;
  cause.decisions = report.decisions;
  cause.replay = replay_command(request_.targets[inquiry.target], cause.seed, request_.program);
  if (!last) return;
  detail::replace_file(path_in(request_.folder, stem + ".html"), report.explanation.page);
  cause.page_path = stem + ".html";
  cause.story = report.explanation.story;
  cause.fails_without_bug = report.fails_without_bug;
}

void CauseTracker::close(const Inquiry& inquiry) {
  states_[{inquiry.target, inquiry.group.law, inquiry.label}].open = false;
}

// Readable, and with a hash for the causes that read alike.
std::string CauseTracker::file_stem(const Key& key) const {
  const auto& [target, law, label] = key;
  const std::string& fingerprint = campaign_.shards.front().targets[target].fingerprint;
  Digest digest;
  for (const char c : fmt::format("{}\n{}\n{}", fingerprint, law, label)) digest.add(c);
  return fmt::format("{}/{}{}{:06x}", cases_folder(campaign_.number),
                     slug(results(target).scenario), slug(label), digest.value() >> 40);
}

std::string CauseTracker::command_for(const Inquiry& inquiry, const TaskReport& report) const {
  const std::string stem = file_stem(key_of(inquiry, report));
  return case_command(request_.program, path_in(request_.folder, stem + ".toml"));
}

bool CauseTracker::failed() const {
  return std::ranges::any_of(campaign_.shards.front().targets,
                             [](const TargetRecord& target) { return target.results.failed(); });
}

bool CauseTracker::has_broken(std::size_t target, std::string_view law) const {
  return std::ranges::count(results(target).causes, law, &Cause::law) > 0;
}

}  // namespace derail::campaign
