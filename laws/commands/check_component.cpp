#include <derail/laws/commands/internal/check_component.hpp>
#include <derail/laws/machines/check.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/sim/campaign/internal/known_causes.hpp>
#include <derail/sim/engine/hash.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>
#include <span>

namespace derail::laws {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration default_time = 10s;
// A file of known causes names a component as its scenario, and this as its law.
constexpr const char* reference_law = "replies match the reference";

// One line, rewritten in place on a terminal and repeated now and then elsewhere.
class Progress {
 public:
  explicit Progress(std::string label) : label_(std::move(label)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (terminal_) std::cerr << "\r\033[K";
  }

  void show(std::uint64_t requests) {
    if (Clock::now() - shown_ < (terminal_ ? 200ms : 60s)) return;
    shown_ = Clock::now();
    std::cerr << fmt::format("{}: {} requests{}", label_, requests, terminal_ ? '\r' : '\n');
  }

 private:
  std::string label_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point shown_ = Clock::now();
};

// Named by its content, so that no other failure's file is overwritten. A reply is wrong whether or
// not it can be saved, so a failure to save is only a warning.
std::optional<std::string> save(const Counterexample& failure, Component component,
                                const std::filesystem::path& folder) {
  Digest digest;
  for (const unsigned char byte : failure.history) digest.add(byte);
  const auto path =
      folder / fmt::format("{}-{:08x}.jsonl", to_string(component), digest.value() >> 32);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && !(std::ofstream(path, std::ios::binary) << failure.history << std::flush)) {
    error.assign(errno, std::generic_category());
    unlink(path.c_str());
  }
  if (!error) return path.string();
  std::cerr << fmt::format("cannot write {}: {}\n", path.string(), error.message());
  return std::nullopt;
}

Component chosen_component(const CheckArguments& arguments) {
  if (!arguments.component) {
    throw InputError(fmt::format("name a component ({}) or give --history FILE", component_names));
  }
  if (const auto component = parse_component(normalized(*arguments.component))) return *component;
  throw InputError(
      fmt::format("unknown component `{}`: choose {}", *arguments.component, component_names));
}

// The options for each of `subjects` that share the time and the requests.
CheckOptions options_from(const CheckArguments& arguments, std::size_t subjects) {
  if (arguments.time && *arguments.time <= 0s) throw InputError("--time must be more than 0");
  if (arguments.timeout && *arguments.timeout <= 0s)
    throw InputError("--timeout must be more than 0");
  if (arguments.requests == 0U) throw InputError("--requests must be at least 1");
  if (arguments.timeout && !arguments.exec) throw InputError("--timeout needs --exec");
  CheckOptions options;
  options.seed = arguments.seed.value_or(0);
  options.requests =
      arguments.requests.value_or(std::numeric_limits<std::uint64_t>::max()) / subjects;
  if (arguments.time || !arguments.requests) {
    options.time = arguments.time.value_or(default_time) / static_cast<Duration::rep>(subjects);
  }
  // In a search that goes on, one wrong reply must not use up the time of all the others.
  if (arguments.fail_fast) {
    options.shrink_time = std::max(options.shrink_time, arguments.time.value_or(0s));
  }
  options.without = arguments.without;
  options.fail_fast = arguments.fail_fast;
  return options;
}

// Gathers the results of each subject, and prints them as text or as JSON.
class CheckReport {
 public:
  CheckReport(Component component, const CheckArguments& arguments)
      : component_(component), arguments_(arguments) {
    scenario_.scenario = to_string(component);
    if (arguments.known) known_ = campaign::read_known_causes(*arguments.known);
  }

  std::optional<std::string> known_until(const std::string& label) const {
    campaign::Cause cause{.law = reference_law, .label = label};
    known_.excuse(scenario_, cause);
    return cause.known_until;
  }

  void add(const std::string& subject, const CheckResult& result) {
    requests_ += result.requests;
    cases_ += result.cases;
    if (result.inconclusive) inconclusive_ = result.inconclusive;
    std::string stories;
    std::string list;
    std::size_t unknown = 0;
    for (const Counterexample& cause : result.causes) {
      const auto path = save(cause, component_, folder_);
      seen_.push_back(cause.cause);
      const Others others = save_others(cause);
      (cause.known_until ? known_failures_ : failures_).push_back(to_json(cause, path, others));
      const std::string file = path.value_or("not saved");
      if (cause.known_until) {
        list +=
            fmt::format("  known until {}: {}\n    {}\n", *cause.known_until, cause.cause, file);
        continue;
      }
      list += fmt::format("  {}. {}\n", ++unknown, cause.cause);
      stories += fmt::format("Cause {}: {}\n{}: {}\n\n{}{}\n", unknown, cause.cause, origin(cause),
                             file, to_string(cause), listed(others));
    }
    if (arguments_.json) return;
    std::cout << fmt::format("{}{}: {} in {} (seed {}), {}\n{}", stories, subject,
                             counted(result.requests, "request"), counted(result.cases, "case"),
                             arguments_.seed.value_or(0), outcome(result, unknown), list)
              << std::flush;
  }

  cli::ExitStatus finish() const {
    const bool proved_nothing = inconclusive_ && failures_.empty();
    if (arguments_.json) {
      std::cout << fmt::format(
                       R"({{"failures":[{}],"known_failures":[{}],"operations":{},"cases":{},)"
                       R"("seed":{}{}}})",
                       joined(failures_, ","), joined(known_failures_, ","), requests_, cases_,
                       arguments_.seed.value_or(0),
                       proved_nothing ? R"(,"inconclusive":)" + wire::quote(*inconclusive_) : "")
                << '\n';
    } else {
      print_idle_entries();
    }
    if (proved_nothing) return cli::ExitStatus::proved_nothing;
    return failures_.empty() ? cli::ExitStatus::held : cli::ExitStatus::law_broke;
  }

 private:
  // Holds the label and the file of each other history that was filed under a cause.
  using Others = std::vector<std::pair<std::string, std::optional<std::string>>>;

  Others save_others(const Counterexample& cause) {
    Others others;
    for (const Counterexample& other : cause.also_seen_as) {
      seen_.push_back(other.cause);
      others.emplace_back(other.cause, save(other, component_, folder_ / "also-seen"));
    }
    return others;
  }

  static std::string listed(const Others& others) {
    constexpr std::size_t most_listed = 3;
    std::string text = others.empty() ? "" : "\nAlso seen as:\n";
    for (const auto& [label, path] :
         std::span(others).first(std::min(others.size(), most_listed))) {
      text += fmt::format("  {}: {}\n", label, path.value_or("not saved"));
    }
    if (others.size() > most_listed) {
      text += fmt::format("  and {} more, which --json lists\n", others.size() - most_listed);
    }
    return text;
  }

  static std::string outcome(const CheckResult& result, std::size_t unknown) {
    if (unknown > 0) return "wrong replies with " + counted(unknown, "cause");
    if (result.inconclusive) return "which proved nothing: " + *result.inconclusive;
    return result.causes.empty() ? "all correct" : "nothing new";
  }

  static std::string origin(const Counterexample& cause) {
    if (cause.difference.line >= cause.requests_before_shrinking) return "History";
    return fmt::format("Shrunk from {} to {} in {}",
                       counted(cause.requests_before_shrinking, "request"), cause.difference.line,
                       counted(cause.reruns, "rerun"));
  }

  std::string to_json(const Counterexample& cause, const std::optional<std::string>& path,
                      const Others& others) const {
    std::vector<std::string> objects;
    for (const auto& [label, file] : others) {
      objects.push_back(fmt::format(R"({{"cause":{},"history":{}}})", wire::quote(label),
                                    file ? wire::quote(*file) : "null"));
    }
    return fmt::format(R"({{"scenario":"{}","law":"{}","cause":{},"also_seen_as":[{}],{}{}}})",
                       scenario_.scenario, reference_law, wire::quote(cause.cause),
                       joined(objects, ","), difference_fields(cause.difference, path),
                       cause.known_until ? R"(,"until":)" + wire::quote(*cause.known_until) : "");
  }

  // One file may serve several components and campaigns, so only this component's entries count.
  void print_idle_entries() const {
    for (const campaign::KnownCause& entry : known_.entries) {
      if (normalized(entry.scenario) != scenario_.scenario) continue;
      const bool seen = std::ranges::any_of(seen_, [&](const std::string& label) {
        return entry.matches(scenario_, {.law = reference_law, .label = label});
      });
      if (entry.expired) {
        std::cout << fmt::format("Expired: [{}] was known until {}\n", inert(entry.name),
                                 entry.until);
      } else if (!seen) {
        std::cout << fmt::format("Known, unseen: [{}]\n", inert(entry.name));
      }
    }
  }

  Component component_;
  const CheckArguments& arguments_;
  std::filesystem::path folder_ = arguments_.out.value_or("derail-out");
  campaign::ScenarioResults scenario_;
  campaign::KnownCauses known_;
  std::uint64_t requests_ = 0;
  std::uint64_t cases_ = 0;
  std::vector<std::string> failures_;
  std::vector<std::string> known_failures_;
  std::vector<std::string> seen_;
  std::optional<std::string> inconclusive_;
};

}  // namespace

std::string difference_fields(const wire::Difference& difference,
                              const std::optional<std::string>& history) {
  return fmt::format(R"("line":{},"request":{},"expected":{},"got":{},"history":{})",
                     difference.line, difference.request, difference.expected, difference.got,
                     history ? wire::quote(*history) : "null");
}

cli::ExitStatus check_component(const CheckArguments& arguments) {
  const Component component = chosen_component(arguments);
  const std::vector<Backend> own = backends(component);
  CheckOptions options = options_from(arguments, arguments.exec ? 1 : own.size());
  CheckReport report(component, arguments);
  if (arguments.known) {
    options.known_until = [&](const std::string& cause) { return report.known_until(cause); };
  }
  const auto run = [&](auto& subject, const std::string& label) {
    report.add(label, [&] {
      Progress progress(label);
      options.on_progress = [&](std::uint64_t done) { progress.show(done); };
      return check(component, subject, options);
    }());
  };

  if (arguments.exec) {
    if (trimmed(*arguments.exec).empty()) throw InputError("--exec needs a command");
    wire::Program program(*arguments.exec, arguments.timeout.value_or(wire::default_reply_timeout));
    run(program, std::string(to_string(component)));
  } else {
    for (const Backend& backend : own) {
      run(*backend.make(), fmt::format("{} ({})", to_string(component), backend.name));
    }
  }
  return report.finish();
}

}  // namespace derail::laws
