#include <derail/laws/machines/check.hpp>
#include <derail/laws/machines/internal/shrinker.hpp>
#include <derail/laws/wire/internal/lines.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <sstream>

namespace derail::laws {
namespace {

using machines::Case;
using machines::Failure;
using wire::Json;
using wire::Program;
using Clock = std::chrono::steady_clock;

constexpr std::uint64_t most_reruns = 5'000;
// How far back a failure is looked for, if `reset` turns out to leave something behind.
constexpr std::size_t remembered_cases = 8;

// Asks for each reply in turn, by the request's index, and cuts the case at the first wrong one.
std::optional<Failure> compare(const Case& tried,
                               const std::function<Json(std::size_t)>& reply_to) {
  for (std::size_t i = 0; i < tried.requests.size(); ++i) {
    Json got = reply_to(i);
    if (wire::same(tried.replies[i], got)) continue;
    Failure failure{tried, std::move(got)};
    failure.cut.requests.resize(i + 1);
    failure.cut.replies.resize(i + 1);
    return failure;
  }
  return std::nullopt;
}

// The ways of running a case.
class Runner {
 public:
  virtual ~Runner() = default;

  /// As fast as may be.
  virtual std::optional<Failure> search(const Case& tried) = 0;
  /// For a case that is likely to fail as `original` did.
  virtual std::optional<Failure> rerun(const Case& tried, const Json& /*original*/) {
    return search(tried);
  }
  /// As a user would who has only this case.
  virtual std::optional<Failure> confirm(const Case& tried) { return search(tried); }
  /// Gets rid of anything that earlier cases left behind.
  virtual void start_afresh() {}
  virtual std::string error_output() { return {}; }
};

class SubjectRunner final : public Runner {
 public:
  explicit SubjectRunner(wire::Subject& subject) : subject_(subject) {}

  std::optional<Failure> search(const Case& tried) override {
    return compare(tried, [&](std::size_t i) {
      try {
        return subject_.answer(tried.requests[i]);
      } catch (const std::exception& error) {
        return wire::no_reply("exception", fmt::format("it threw: {}", error.what()));
      }
    });
  }

 private:
  wire::Subject& subject_;
};

class ProgramRunner final : public Runner {
 public:
  explicit ProgramRunner(Program& program) : program_(program) {}

  std::optional<Failure> search(const Case& tried) override {
    auto failure = pipelined(tried);
    if (failure) program_.stop();
    return failure;
  }

  std::optional<Failure> rerun(const Case& tried, const Json& original) override {
    const std::string cause = wire::no_reply_cause(original);
    // A program that dies may take unflushed replies with it, and so blame the wrong request.
    auto failure = cause.empty()
                       ? pipelined(tried)
                       : in_lockstep(tried, cause == "timeout" ? Patience::brief : Patience::full);
    if (failure && wire::no_reply_cause(failure->got) != cause) return {};
    return failure;
  }

  std::optional<Failure> confirm(const Case& tried) override {
    program_.stop();
    auto failure = in_lockstep(tried, Patience::full);
    program_.stop();
    return failure;
  }

  void start_afresh() override { program_.stop(); }
  std::string error_output() override { return program_.error_output(); }

 private:
  using Patience = Program::Patience;

  // Requests follow from the reference's replies alone, so none has to wait for the program.
  std::optional<Failure> pipelined(const Case& tried) {
    std::size_t sent = 0;
    auto failure = compare(tried, [&](std::size_t /*index*/) {
      // A new process gets one request alone, so that a failure to start is plain.
      const std::size_t due = program_.running() ? tried.requests.size() : 1;
      while (sent < due) program_.send(tried.requests[sent++]);
      return program_.receive();
    });
    // Replies after a wrong one must not be taken for the next case's.
    for (std::size_t got = failure ? failure->cut.requests.size() : sent;
         got < sent && program_.running(); ++got) {
      program_.receive(Patience::brief);
    }
    return failure;
  }

  std::optional<Failure> in_lockstep(const Case& tried, Patience patience) {
    return compare(tried, [&](std::size_t i) {
      program_.send(tried.requests[i]);
      return program_.receive(patience);
    });
  }

  Program& program_;
};

// Turns the search's failure into a small one that fails by itself.
class Investigation {
 public:
  Investigation(machines::StateMachine& machine, Runner& runner, Duration time)
      : machine_(machine), runner_(runner), deadline_(Clock::now() + time) {}

  // `cases` ends with the whole of the one that failed.
  Counterexample run(const Failure& found, const std::deque<Case>& cases) {
    Counterexample result;
    result.requests_before_shrinking = found.cut.requests.size();
    result.error_output = runner_.error_output();
    // With no earlier case, a first line has already failed as plainly as anything can.
    const bool plain = cases.size() == 1 && found.cut.requests.size() == 1 &&
                       !wire::no_reply_cause(found.got).empty();
    const std::optional<Failure> confirmed = plain ? std::nullopt : isolate(found, cases);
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
  std::optional<Failure> isolate(const Failure& found, const std::deque<Case>& cases) {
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

  static Case join(std::deque<Case> cases) {
    Case joined;
    for (Case& part : cases) {
      std::ranges::move(part.requests, std::back_inserter(joined.requests));
      std::ranges::move(part.replies, std::back_inserter(joined.replies));
    }
    return joined;
  }

  Failure shrink(const Failure& failure, bool afresh) {
    return machines::shrink(
        failure, machine_, [&](const Case& tried) { return rerun(tried, failure.got, afresh); },
        [&] { return reruns_ >= most_reruns || Clock::now() >= deadline_; });
  }

  std::optional<Failure> rerun(const Case& tried, const Json& original, bool afresh) {
    ++reruns_;
    if (afresh) runner_.start_afresh();
    return runner_.rerun(tried, original);
  }

  std::optional<Failure> confirm(const Case& tried) {
    ++reruns_;
    return runner_.confirm(tried);
  }

  machines::StateMachine& machine_;
  Runner& runner_;
  Clock::time_point deadline_;
  std::uint64_t reruns_ = 0;
};

CheckResult check_with(Component component, Runner& runner, const CheckOptions& options) {
  const Clock::time_point start = Clock::now();
  machines::StateMachine machine(component);
  std::deque<Case> cases;
  CheckResult result;
  do {
    if (cases.size() == remembered_cases) cases.pop_front();
    const Case& tried = cases.emplace_back(machine.generate(options.seed, result.cases++));
    if (const std::optional<Failure> failure = runner.search(tried)) {
      result.requests += failure->cut.requests.size();
      result.failure = Investigation(machine, runner, options.shrink_time).run(*failure, cases);
      break;
    }
    result.requests += tried.requests.size();
    if (options.on_progress) options.on_progress(result.requests);
  } while (result.requests < options.requests &&
           (!options.time || Clock::now() - start < *options.time));
  return result;
}

// One line of a report: no longer than a few rows of a terminal, and with nothing to control it.
std::string printable(std::string_view line) {
  constexpr std::size_t longest = 600;
  return inert(line.substr(0, longest)) + (line.size() > longest ? "..." : "");
}

}  // namespace

CheckResult check(Component component, wire::Subject& subject, const CheckOptions& options) {
  SubjectRunner runner(subject);
  return check_with(component, runner, options);
}

CheckResult check(Component component, Program& program, const CheckOptions& options) {
  ProgramRunner runner(program);
  return check_with(component, runner, options);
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
