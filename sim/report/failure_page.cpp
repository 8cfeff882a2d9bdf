// The data of the failure page. web/failure/run.js describes it.

#include <derail/sim/case/case.hpp>
#include <derail/sim/isolation/process_laws.hpp>
#include <derail/sim/program/internal/output.hpp>
#include <derail/sim/report/failure_page.hpp>
#include <derail/sim/report/internal/citations.hpp>
#include <derail/sim/report/internal/page.hpp>
#include <derail/sim/report/internal/plot.hpp>
#include <derail/sim/report/internal/wording.hpp>
#include <derail/sim/report/story.hpp>
#include <derail/sim/world/laws/law.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <unordered_map>

namespace derail {
namespace {

using detail::abridged;
using detail::Place;
using Json = nlohmann::json;

constexpr std::size_t text_budget = 6'000'000;  // For all steps together, in characters.
constexpr std::size_t longest_page_value = 20'000;

enum Flag { is_fault = 1, in_slice = 2, in_story = 4, at_receiver = 8, is_landmark = 16 };

/// Numbers texts as they are first seen.
class Names {
 public:
  int number(const std::string& text) {
    const auto [entry, added] = numbers_.try_emplace(text, static_cast<int>(texts_.size()));
    if (added) texts_.push_back(text);
    return entry->second;
  }
  int number_if_any(const std::string& text) { return text.empty() ? -1 : number(text); }

  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }

 private:
  std::unordered_map<std::string, int> numbers_;  // Looked up, never iterated.
  std::vector<std::string> texts_;
};

Json to_json(const Failure& failure) {
  const bool says_why = failure.violation != detail::plain_failure().violation();
  const Violation violation = says_why ? failure.violation : Violation();
  const bool was_moving =
      failure.kind == Failure::Kind::out_of_budget && failure.law != step_budget_law;
  return {{"heading", detail::heading_of(failure.kind)},
          {"law", abridged(failure.law, longest_page_value)},
          {"cause", abridged(violation.cause, longest_page_value)},
          {"expected", abridged(violation.expected, longest_page_value)},
          {"actual", abridged(violation.actual, longest_page_value)},
          {"advice", was_moving ? "a longer `settle`, as things were still changing" : ""},
          {"waits", failure.waits},
          {"backtrace", failure.backtrace}};
}

std::string warning_for(const std::optional<Failure>& failure, const RunSource& source) {
  if (!failure && !source.result) return "";
  const auto& calls = failure ? failure->missing_calls : source.result->missing_calls;
  return calls.empty() ? "" : detail::missing_calls_warning(calls);
}

Json decisions_of(const TraceLog& trace) {
  Json decisions = Json::array();
  for (Place place = 0; place < trace.steps().size(); ++place) {
    for (const StepDecision& taken : trace.steps()[place].decisions) {
      decisions.push_back(
          {{"place", place},
           {"line", to_string(taken.decision)},
           {"words", taken.words.empty() ? to_string(taken.decision.outcome) : taken.words},
           {"own", taken.shapes_step}});
    }
  }
  return decisions;
}

Json citations_of(const TraceLog& trace) {
  Json citations = Json::array();
  for (const auto& [step, words] : trace.cited()) {
    citations.push_back({{"number", step}, {"words", abridged(words, longest_page_value)}});
  }
  return citations;
}

// Marks the steps of the cited operations as part of the story, so that their bars have both ends.
Json cite(const TraceLog& trace, const Failure& failure, std::vector<int>& flags) {
  Json operations = Json::array();
  for (std::size_t index = 0; index < failure.operations.size(); ++index) {
    const CitedOperation& operation = failure.operations[index];
    const auto [begin, end] = detail::steps_of(trace, failure, index);
    if (begin == detail::nowhere) continue;
    flags[begin] |= in_story;
    if (operation.end) flags[end] |= in_story;
    operations.push_back({{"node", operation.node},
                          {"text", abridged(operation.text, longest_page_value)},
                          {"times", detail::times_of(operation)},
                          {"begin", begin},
                          {"end", operation.end ? Json(end) : Json(-1)}});
  }
  return operations;
}

// Three decimals keep the story's column narrow. The step's own panel has more.
std::string brief(Time time) {
  const Duration unit = time < Time(1s) ? Duration(1us) : Duration(1ms);
  return to_string(time - time.time_since_epoch() % unit);
}

// A process that died made no step of its violation.
detail::PlotLine last_line(const TraceLog& trace, const Failure& failure) {
  const Step& last = trace.steps().back();
  const bool is_violation = last.kind == StepKind::violation;
  return {.place = trace.steps().size() - 1,
          .actor = is_violation && !last.node.empty() ? last.node : failure.node,
          .text = std::string(is_violation ? detail::ending_of(failure) : "goes no further")};
}

// Marks the slice and the story in `flags`.
Json tell(const TraceLog& trace, const Failure& failure, std::vector<int>& flags) {
  constexpr std::array tones{"plain", "routine", "operation", "fault", "landmark"};
  const detail::Slice slice = detail::causal_slice(trace, failure);
  for (Place place = 0; place < flags.size(); ++place) {
    if (slice.has(place)) flags[place] |= in_slice;
  }
  Json lines = Json::array();
  const auto add = [&](const detail::PlotLine& line, std::string_view tone) {
    for (const Place place : line.first) flags[place] |= in_slice | in_story;
    lines.push_back({{"place", line.place},
                     {"when", brief(line.stepless_at.value_or(trace.steps()[line.place].time))},
                     {"stepless", line.stepless_at.has_value()},
                     {"tone", tone},
                     {"actor", line.actor},
                     {"text", line.text},
                     {"aside", line.aside},
                     {"cited", abridged(line.cited, longest_page_value)},
                     {"decided", line.has_decision}});
  };
  for (const detail::PlotLine& line :
       detail::plot(trace, slice, failure, StoryStyle().step_lines)) {
    add(line, tones[static_cast<std::size_t>(line.tone)]);
  }
  add(last_line(trace, failure), "bad");
  flags.back() |= in_slice | in_story;
  return lines;
}

void add_steps(const TraceLog& trace, const std::vector<int>& marks, Json& data) {
  const auto steps = trace.steps();
  const std::size_t share = text_budget / std::max<std::size_t>(steps.size(), 1);
  Names lanes, kinds, texts;
  for (const Step& step : steps) lanes.number_if_any(step.node);
  const auto numbers_of = [&](const std::vector<std::string>& side) {
    std::vector<int> numbers;
    numbers.reserve(side.size());
    for (const std::string& node : side) numbers.push_back(lanes.number(node));
    return numbers;
  };

  std::vector<std::int64_t> table;
  Json& cuts = data["cuts"] = Json::object();
  for (Place place = 0; place < steps.size(); ++place) {
    const Step& step = steps[place];
    const bool inbound = step.passage.at_receiver && step.peer != step.node;
    const bool whole = (marks[place] & in_story) != 0;
    table.insert(
        table.end(),
        {step.number, step.time.time_since_epoch().count(),
         kinds.number(std::string(name_of(step.kind))), lanes.number_if_any(step.node),
         lanes.number_if_any(step.peer),
         texts.number(whole ? step.text : abridged(step.text, share)), step.cause, step.depends_on,
         marks[place] | (step.fault ? is_fault : 0) | (inbound ? at_receiver : 0) |
             (step.landmark ? is_landmark : 0)});
    if (step.kind == StepKind::cut) {
      cuts[std::to_string(place)] = {{"clog", step.barrier == Barrier::clog},
                                     {"side", numbers_of(step.side)},
                                     {"otherSide", numbers_of(step.other_side)}};
    }
  }
  data["steps"] = table;
  data["lanes"] = lanes.texts();
  data["kinds"] = kinds.texts();
  data["texts"] = texts.texts();
}

}  // namespace

RunSource source_of(const Target& target, std::string command) {
  std::error_code no_folder;
  return {.title = target.scenario->name + (target.bug.empty() ? "" : " with " + target.bug),
          .command = std::move(command),
          .folder = std::filesystem::current_path(no_folder)};
}

std::string failure_page(const TraceLog& trace, const std::optional<Failure>& failure,
                         const RunSource& source) {
  std::vector<int> marks(trace.steps().size());
  const auto& result = source.result;
  const Time end = marks.empty() ? Time() : trace.steps().back().time;
  // No one run's steps show why two runs differ.
  const bool has_story = failure && failure->law != determinism_law && !marks.empty();
  Json data{{"title", source.title},
            {"command", source.command},
            {"folder", source.folder.empty() ? "" : shell_quoted(source.folder)},
            {"hasPrograms", result && result->system_calls > 0},
            {"caseText", source.case_text},
            {"whyNothingIsProved", source.why_nothing_is_proved},
            {"remarks", source.remarks},
            {"beware", warning_for(failure, source)},
            {"output", source.output},
            {"digest", result ? fmt::format("{:016x}", result->digest) : ""},
            {"simulated", result ? to_string(result->simulated) : to_string(end)},
            {"total", trace.total()},
            {"faults", trace.faults()},
            {"failure", failure ? to_json(*failure) : Json()},
            {"decisions", decisions_of(trace)},
            {"citations", citations_of(trace)},
            {"operations", has_story ? cite(trace, *failure, marks) : Json::array()},
            {"story", has_story ? tell(trace, *failure, marks) : Json::array()}};
  add_steps(trace, marks, data);
  return detail::fill(detail::failure_template, data);
}

}  // namespace derail
