#include <derail/laws/machines/check.hpp>
#include <derail/laws/machines/internal/runner.hpp>
#include <derail/laws/machines/internal/shrinker.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <sstream>

namespace derail::laws {
namespace {

using machines::Mismatch;
using machines::Runner;
using machines::Transcript;
using wire::Json;
using Clock = std::chrono::steady_clock;

constexpr std::uint64_t most_reruns = 5'000;
// How far back a failure is looked for, if `reset` turns out to leave something behind.
constexpr std::size_t remembered_cases = 8;

bool never_started(const Mismatch& mismatch) {
  return wire::no_reply_cause(mismatch.got) == "start";
}

// Turns the search's failure into a small one that fails by itself.
class Investigation {
 public:
  Investigation(machines::StateMachine& machine, Runner& runner, Duration time)
      : machine_(machine), runner_(runner), time_(time) {}

  // `cases` ends with the whole of the one that failed.
  Counterexample run(const Mismatch& found, const std::deque<Transcript>& cases) {
    Counterexample result;
    result.requests_before_shrinking = found.cut.requests.size();
    result.error_output = runner_.error_output();
    // With no earlier case, a first line has already failed as plainly as anything can.
    const bool plain = cases.size() == 1 && found.cut.requests.size() == 1 &&
                       !wire::no_reply_cause(found.got).empty();
    const std::optional<Mismatch> confirmed = plain ? std::nullopt : isolate(found, cases);
    if (confirmed) result.error_output = runner_.error_output();
    result.repeatable = plain || confirmed.has_value();
    result.reruns = reruns_;

    const auto& [cut, got] = confirmed ? *confirmed : found;
    const std::size_t size = cut.requests.size();
    for (std::size_t i = 0; i < size; ++i) {
      result.history += wire::request_text(cut.requests[i], i + 1 < size ? &cut.replies[i] : &got);
      result.history += '\n';
    }
    result.difference = {size, wire::request_text(cut.requests.back()),
                         wire::to_text(cut.replies.back()), wire::to_text(got)};
    return result;
  }

 private:
  std::optional<Mismatch> isolate(const Mismatch& found, const std::deque<Transcript>& cases) {
    if (const auto alone = rerun(cases.back(), found.got, /*afresh=*/true)) {
      // Sharing a process is quick, but misleads if a `reset` does not clear everything.
      for (const bool afresh : {false, true}) {
        if (auto small = confirm(shrink(*alone, afresh).cut)) return small;
      }
    } else if (const auto joined = rerun(join(cases), found.got, /*afresh=*/true)) {
      if (auto small = confirm(shrink(*joined, /*afresh=*/true).cut)) return small;
    }
    return confirm(found.cut);
  }

  static Transcript join(std::deque<Transcript> cases) {
    Transcript joined;
    for (Transcript& part : cases) {
      std::ranges::move(part.requests, std::back_inserter(joined.requests));
      std::ranges::move(part.replies, std::back_inserter(joined.replies));
    }
    return joined;
  }

  Mismatch shrink(const Mismatch& failure, bool afresh) {
    // The clock starts only now, so that a slow start of the first rerun leaves time to shrink.
    if (!began_) began_ = Clock::now();
    return machines::shrink(
        failure, machine_,
        [&](const Transcript& tried) { return rerun(tried, failure.got, afresh); },
        [&] { return reruns_ >= most_reruns || Clock::now() - *began_ >= time_; });
  }

  std::optional<Mismatch> rerun(const Transcript& tried, const Json& original, bool afresh) {
    ++reruns_;
    if (afresh) runner_.start_afresh();
    return runner_.rerun(tried, original);
  }

  std::optional<Mismatch> confirm(const Transcript& tried) {
    ++reruns_;
    auto mismatch = runner_.confirm(tried);
    if (mismatch && never_started(*mismatch)) return std::nullopt;
    return mismatch;
  }

  machines::StateMachine& machine_;
  Runner& runner_;
  Duration time_;
  std::optional<Clock::time_point> began_;
  std::uint64_t reruns_ = 0;
};

CheckResult check_with(Component component, Runner& runner, const CheckOptions& options) {
  machines::StateMachine machine(component);
  std::deque<Transcript> cases;
  CheckResult result;
  do {
    if (cases.size() == remembered_cases) {
      std::ranges::for_each(cases.front().requests, wire::discard);
      std::ranges::for_each(cases.front().replies, wire::discard);
      cases.pop_front();
    }
    const Transcript& tried = cases.emplace_back(machine.generate(options.seed, result.cases++));
    if (const std::optional<Mismatch> failure = runner.search(tried)) {
      if (never_started(*failure)) {
        return {.inconclusive = failure->got.at("message").get<std::string>()};
      }
      result.requests += failure->cut.requests.size();
      result.failure = Investigation(machine, runner, options.shrink_time).run(*failure, cases);
      return result;
    }
    result.requests += tried.requests.size();
    if (options.on_progress) options.on_progress(result.requests);
  } while (result.requests < options.requests &&
           (!options.time || runner.time_searched() < *options.time));
  if (result.requests < std::min(options.requests, fewest_requests)) {
    result.inconclusive = fmt::format("the time ran out before {} requests", fewest_requests);
  }
  return result;
}

// One line of a report: no longer than a few rows of a terminal, and with nothing to control it.
std::string printable(std::string_view line) {
  constexpr std::size_t longest = 600;
  return inert(line.substr(0, longest)) + (line.size() > longest ? "..." : "");
}

}  // namespace

CheckResult check(Component component, wire::Subject& subject, const CheckOptions& options) {
  return check_with(component, *machines::subject_runner(subject), options);
}

CheckResult check(Component component, wire::Program& program, const CheckOptions& options) {
  return check_with(component, *machines::program_runner(program), options);
}

std::string to_string(const Counterexample& failure) {
  constexpr std::uint64_t shown_lines = 30;
  const wire::Difference& difference = failure.difference;
  std::string text;
  std::istringstream history(failure.history);
  std::string line;
  for (std::uint64_t number = 1; std::getline(history, line); ++number) {
    if (number == 1 || number + shown_lines > difference.line) {
      text += fmt::format("{:>4}  {}\n", number, printable(line));
    } else if (number == 2) {
      text += "      ...\n";
    }
  }
  text += fmt::format("\nline {}: {}\n  expected {}\n  got      {}\n", difference.line,
                      printable(difference.request), printable(difference.expected),
                      printable(difference.got));
  if (!failure.repeatable) {
    text +=
        "\nThese requests passed when sent again one by one. The replies depend on timing, on "
        "chance, on requests that arrive early, or on something that `reset` leaves behind.\n";
  }
  if (!failure.error_output.empty()) text += "\nThe program's standard error ends with:\n";
  std::istringstream errors(failure.error_output);
  while (std::getline(errors, line)) text += fmt::format("  | {}\n", printable(line));
  return text;
}

}  // namespace derail::laws
