#include <derail/laws/machines/internal/causes.hpp>
#include <derail/laws/machines/internal/investigation.hpp>
#include <derail/laws/machines/internal/search.hpp>
#include <derail/laws/wire/internal/message.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <iterator>
#include <limits>
#include <map>

namespace derail::laws::machines {
namespace {

// How far back a failure is looked for, if `reset` turns out to leave something behind.
constexpr std::size_t remembered_cases = 8;
// The state is looked at after each request of a history that is no longer than this.
constexpr std::size_t short_history = 16;
// A subject with more findings than this is too far from the contract for more of them to help.
constexpr std::size_t most_findings = 500;
// A hang or a crash ends its case and takes long, so only one case in this many keeps the requests
// that are known to trigger one.
constexpr std::uint64_t cases_per_fatal_case = 8;
// After this many wrong replies that their own case does not bring back, none can be trusted.
constexpr int most_stray_replies = 3;

// A long case is shrunk for this many requests during the search, which it must not hold up, and
// for more of them afterwards.
constexpr std::uint64_t budget_while_long = 20'000;
constexpr std::uint64_t final_budget_while_long = 200'000;

const Trait long_history = {Trait::Role::trigger, "a long history"};

constexpr const char* leftover_cause = "`reset` leaves something behind";
constexpr const char* unrepeatable_cause = "a wrong reply that does not repeat";

bool is_fatal(const Mismatch& mismatch) { return !wire::no_reply_cause(mismatch.got).empty(); }

// Refused resets ride in front of a case, and do not count as cases of their own.
bool spans_cases(const Transcript& transcript) {
  std::size_t cases = 0;
  for (std::size_t i = 0; i < transcript.requests.size(); ++i) {
    cases += wire::is_reset(transcript.requests[i]) && succeeded(transcript.replies[i]) ? 1 : 0;
  }
  return cases > 1;
}

// Most wrong replies come from a fault that has been seen before, and shrinking one costs as much
// as running many cases. So a wrong reply is always shrunk only if no finding could account for it.
// The others, among which a new fault may hide, share a budget equally between their symptoms.
class Search {
 public:
  Search(Component component, Runner& runner, const CheckOptions& options)
      : component_(component),
        runner_(runner),
        options_(options),
        machine_(component, options.without) {}

  CheckResult run() && {
    do {
      const Transcript& tried = next_case();
      const std::vector<WrongReply> wrong = runner_.search(tried);
      if (!wrong.empty() && wire::no_reply_cause(wrong[0].got) == "start") {
        result_.inconclusive = wrong[0].got.at("message").get<std::string>();
        break;
      }
      result_.requests += tried.requests.size();
      matched_ += wrong.empty() ? tried.requests.size() : wrong[0].index;
      if (!wrong.empty()) examine(Transcript(tried), wrong);
      if (options_.on_progress) options_.on_progress(result_.requests);
    } while (result_.requests < options_.requests && !must_stop());
    conclude();
    return std::move(result_);
  }

 private:
  const Transcript& next_case() {
    if (cases_.size() >= remembered_cases) {
      std::ranges::for_each(cases_.front().requests, wire::discard);
      std::ranges::for_each(cases_.front().replies, wire::discard);
      cases_.pop_front();
    }
    ++result_.cases;
    Transcript& drawn = cases_.emplace_back(machine_.generate(options_.seed, next_case_number_));
    if (!fatal_triggers_.empty() && result_.cases % cases_per_fatal_case != 0) {
      if (auto safer = without_fatal_requests(drawn)) drawn = std::move(*safer);
    }
    return drawn;
  }

  std::optional<Transcript> without_fatal_requests(const Transcript& drawn) {
    std::vector<bool> dropped(drawn.requests.size());
    for (std::size_t i = 0; i < dropped.size(); ++i) {
      if (wire::is_reset(drawn.requests[i])) continue;
      const Transcript alone = {just(drawn.requests[i]), just(drawn.replies[i])};
      dropped[i] = std::ranges::any_of(traits_of(component_, alone), [&](const Trait& trait) {
        return fatal_triggers_.contains(trait);
      });
    }
    return machine_.replay(machine_.remaining(drawn, std::move(dropped)));
  }

  // Tells whether the first cause ends the search, whatever it is.
  bool first_is_last() const { return options_.fail_fast && !options_.known_until; }

  bool must_stop() const {
    return gave_up_ || found_enough_ ||
           (options_.time && runner_.time_searched() >= *options_.time);
  }

  void examine(const Transcript& tried, const std::vector<WrongReply>& wrong) {
    const std::size_t before = findings_.size();
    consider(cut_at(tried, wrong[0]));
    look_behind(tried, wrong);
    // A fault is named after its plainest symptom, which should not depend on the one seen first.
    while (!inspections_.empty()) {
      const auto [inspection, replies] = std::move(inspections_.front());
      inspections_.pop_front();
      look_behind(inspection, replies, /*thoroughly=*/true);
    }
    if (options_.fail_fast && findings_.size() > before) {
      found_enough_ = std::ranges::any_of(causes(), [](const auto& c) { return !c.known_until; });
    }
  }

  // A later wrong reply may only follow from an earlier one. It counts if it is still wrong in a
  // case that lacks the requests which went wrong before it.
  void look_behind(const Transcript& tried, const std::vector<WrongReply>& wrong,
                   bool thoroughly = false) {
    std::set<Symptom> followed;
    for (std::size_t i = thoroughly ? 0 : 1; i < wrong.size() && !must_stop(); ++i) {
      const auto& [index, got] = wrong[i];
      const Symptom symptom = symptom_of(tried.requests[index], tried.replies[index], got);
      if (!followed.insert(symptom).second || (!thoroughly && !has_budget(symptom))) continue;
      std::vector<bool> dropped(index + 1);
      for (std::size_t earlier = 0; earlier < i; ++earlier) dropped[wrong[earlier].index] = true;
      const auto rest =
          machine_.replay(machine_.remaining(cut_at(tried, wrong[i]).cut, std::move(dropped)));
      spend(symptom, 2 * index);
      if (!rest) continue;
      const std::vector<WrongReply> still = runner_.search(*rest);
      if (!still.empty()) consider(cut_at(*rest, still[0]), /*sample=*/!thoroughly);
    }
  }

  bool has_budget(const Symptom& symptom) {
    const std::uint64_t spent = spent_[symptom];
    return spent * spent_.size() <= result_.requests;
  }

  void spend(const Symptom& symptom, std::uint64_t requests) { spent_[symptom] += requests; }

  Finding* find(const Symptom& symptom, const Traits& traits) {
    const auto found = std::ranges::find_if(findings_, [&](const Finding& finding) {
      return finding.symptom == symptom && finding.traits == traits;
    });
    return found == findings_.end() ? nullptr : &*found;
  }

  // Returns the traits by which a shrunk case is filed.
  Traits filed_traits(const Mismatch& shrunk) const {
    return is_long(shrunk) ? Traits{long_history} : traits_of(component_, shrunk.cut);
  }

  // Tells whether there is a finding with this symptom and these traits that is as good.
  bool is_old(const Mismatch& mismatch) {
    const Finding* const same = find(mismatch.symptom(), filed_traits(mismatch));
    return same != nullptr && (is_long(mismatch) || is_fatal(mismatch) ||
                               same->example.difference.line <= mismatch.cut.requests.size());
  }

  void consider(const Mismatch& found, bool sample = true) {
    const Symptom symptom = found.symptom();
    Traits traits = traits_of(component_, found.cut);
    if (is_long(found)) traits.insert(long_history);
    const bool accounted_for = std::ranges::any_of(findings_, [&](const Finding& finding) {
      return finding.symptom == symptom && std::ranges::includes(traits, finding.traits);
    });
    if (accounted_for && (sample ? !has_budget(symptom) : is_old(found))) return;

    Investigation investigation(machine_, runner_, found, options_.shrink_time);
    const std::string silence = wire::no_reply_cause(found.got);
    if (result_.cases == 1 && found.cut.requests.size() == 1 && !silence.empty()) {
      // With no earlier case, a first line has already failed as plainly as anything can.
      add(symptom, traits, investigation.describe(found));
      gave_up_ = true;
      return;
    }
    const Mismatch small =
        first_is_last()
            ? investigation.shrink(std::numeric_limits<std::uint64_t>::max())
            : investigation.shrink(budget_while_long, std::bind_front(&Search::is_old, this));
    if (!is_old(small)) {
      if (const auto confirmed = investigation.confirm_or_isolate(small, cases_)) {
        record(*confirmed, investigation.describe(*confirmed));
      } else if (silence != "timeout" || !runner_.is_hasty()) {
        Counterexample example = investigation.describe(found);
        example.repeatable = false;
        add_stray(unrepeatable_cause, std::move(example));
      }
    }
    spend(symptom, investigation.cost());
  }

  void record(const Mismatch& confirmed, Counterexample example) {
    if (spans_cases(confirmed.cut)) {
      add_stray(leftover_cause, std::move(example));
      gave_up_ = true;
      return;
    }
    if (is_old(confirmed)) return;
    Finding& finding = add(confirmed.symptom(), filed_traits(confirmed), std::move(example));
    if (first_is_last()) {
      found_enough_ = true;
    } else if (!is_long(confirmed) && is_fatal(confirmed)) {
      std::ranges::copy_if(finding.traits, std::inserter(fatal_triggers_, fatal_triggers_.end()),
                           [](const Trait& trait) { return trait.role == Trait::Role::trigger; });
    } else if (is_long(confirmed)) {
      finding.unfinished = confirmed;
    } else {
      inspect(confirmed, finding);
    }
  }

  // Looks for the other symptoms that a new finding has.
  void inspect(const Mismatch& confirmed, Finding& finding) {
    // The state may go wrong at any request, and a later one may hide that again.
    const Requests& requests = confirmed.cut.requests;
    const std::size_t first = requests.size() <= short_history ? 1 : requests.size() - 1;
    for (std::size_t length = first; length <= requests.size(); ++length) {
      Requests start = requests;
      start.resize(length);
      std::optional<Transcript> inspection = machine_.replay(std::move(start), /*inspect=*/true);
      if (!inspection) continue;
      std::vector<WrongReply> wrong = runner_.search(*inspection);
      for (const auto& [i, got] : wrong) {
        finding.echoes.insert(symptom_of(inspection->requests[i], inspection->replies[i], got));
      }
      if (length + 1 == requests.size()) {
        inspections_.emplace_back(std::move(*inspection), std::move(wrong));
      }
    }
  }

  Finding& add(const Symptom& symptom, const Traits& traits, Counterexample example) {
    example.cause = label_of(symptom, traits);
    Finding* const longer = find(symptom, traits);
    Finding& finding = longer != nullptr ? *longer : findings_.emplace_back();
    finding = {.symptom = symptom, .traits = traits, .example = std::move(example)};
    if (findings_.size() >= most_findings) gave_up_ = true;
    return finding;
  }

  // A wrong reply that its own case does not bring back has no traits to speak of.
  void add_stray(const char* cause, Counterexample example) {
    example.cause = cause;
    if (options_.known_until) example.known_until = options_.known_until(cause);
    if (options_.fail_fast && !example.known_until) found_enough_ = true;
    strays_.try_emplace(cause, std::move(example));
    if (++stray_replies_ >= most_stray_replies) gave_up_ = true;
  }

  std::vector<Counterexample> causes() const {
    std::vector<Counterexample> all;
    for (const std::vector<const Finding*>& group : group_by_cause(findings_)) {
      Counterexample& cause = all.emplace_back(group.front()->example);
      for (const Finding* member : group) {
        if (member != group.front()) cause.also_seen_as.push_back(member->example);
        // An entry for a narrower fault must not excuse a new one that needs less to go wrong.
        if (!options_.known_until || !have_the_same_needs(*member, *group.front())) continue;
        cause.known_until =
            std::max(cause.known_until, options_.known_until(member->example.cause));
      }
    }
    for (const auto& [name, stray] : strays_) all.push_back(stray);
    return all;
  }

  // Shrinks the long cases further, in one allowance of time, and files them anew.
  void finish_shrinking() {
    const auto rest = std::ranges::stable_partition(
        findings_, [](const Finding& finding) { return !finding.unfinished; });
    const std::vector<Finding> unfinished(rest.begin(), rest.end());
    findings_.erase(rest.begin(), rest.end());
    for (const Finding& finding : unfinished) {
      Investigation investigation(machine_, runner_, *finding.unfinished,
                                  options_.shrink_time / std::ssize(unfinished));
      const auto confirmed =
          investigation.confirm(investigation.shrink(final_budget_while_long).cut);
      if (!confirmed) {
        findings_.push_back(finding);
        continue;
      }
      Counterexample example = investigation.describe(*confirmed);
      example.requests_before_shrinking = finding.example.requests_before_shrinking;
      example.reruns += finding.example.reruns;
      record(*confirmed, std::move(example));
    }
  }

  void conclude() {
    finish_shrinking();
    result_.causes = causes();
    const auto unknown = std::ranges::find_if(
        result_.causes, [](const Counterexample& cause) { return !cause.known_until; });
    if (unknown != result_.causes.end()) {
      result_.failure = *unknown;
      result_.inconclusive.reset();
    } else if (result_.inconclusive) {
      return;
    } else if (gave_up_ || matched_ < result_.requests / 10) {
      result_.inconclusive = "the known causes left too little to compare";
    } else if (result_.requests < std::min(options_.requests, fewest_requests)) {
      result_.inconclusive = fmt::format("the time ran out before {} requests", fewest_requests);
    }
  }

  Component component_;
  Runner& runner_;
  const CheckOptions& options_;
  StateMachine machine_;
  std::uint64_t next_case_number_ = 0;
  std::deque<Transcript> cases_;
  CheckResult result_;
  // Counts the requests that came before the first wrong reply of their case.
  std::uint64_t matched_ = 0;

  std::vector<Finding> findings_;
  // Holds the cases that looked at the state of new findings, with their wrong replies.
  std::deque<std::pair<Transcript, std::vector<WrongReply>>> inspections_;
  Traits fatal_triggers_;
  std::map<Symptom, std::uint64_t> spent_;
  std::map<std::string, Counterexample> strays_;
  int stray_replies_ = 0;
  bool found_enough_ = false;
  bool gave_up_ = false;
};

}  // namespace

CheckResult search(Component component, Runner& runner, const CheckOptions& options) {
  return Search(component, runner, options).run();
}

}  // namespace derail::laws::machines
