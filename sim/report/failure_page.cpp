// The data of the failure page. web/failure/run.js describes it.

#include <derail/sim/program/internal/output.hpp>
#include <derail/sim/report/failure_page.hpp>
#include <derail/sim/report/internal/citations.hpp>
#include <derail/sim/report/internal/page.hpp>
#include <derail/sim/report/internal/plot.hpp>
#include <derail/sim/report/internal/wording.hpp>

#include <unordered_map>

namespace derail {
namespace {

using detail::abridged;
using detail::Place;
using Json = nlohmann::json;

constexpr std::size_t story_lines = 30;
constexpr std::size_t text_budget = 6'000'000;  // For all steps together, in characters.
constexpr std::size_t longest_page_value = 20'000;
constexpr std::size_t longest_case = 200'000;

enum Flag { is_fault = 1, in_slice = 2, in_story = 4, at_receiver = 8 };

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
  return {
      {"heading", detail::heading_of(failure.kind)},
      {"law", abridged(failure.law, longest_page_value)},
      {"cause", abridged(failure.violation.cause, longest_page_value)},
      {"expected", abridged(failure.violation.expected, longest_page_value)},
      {"actual", abridged(failure.violation.actual, longest_page_value)},
      {"waits", failure.waits},
      {"beware",
       failure.missing_calls.empty() ? "" : detail::missing_calls_warning(failure.missing_calls)},
      {"backtrace", failure.backtrace}};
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

// Marks the slice and the story in `flags`.
Json tell(const TraceLog& trace, const Failure& failure, std::vector<int>& flags) {
  constexpr std::array tones{"plain", "routine", "operation", "fault", "landmark"};
  const detail::Slice slice = detail::causal_slice(trace, failure);
  for (Place place = 0; place < flags.size(); ++place) {
    if (slice.has(place)) flags[place] |= in_slice;
    if (trace.steps()[place].kind == StepKind::violation) flags[place] |= in_story;
  }
  Json lines = Json::array();
  for (const detail::PlotLine& line : detail::plot(trace, slice, failure, story_lines)) {
    for (const Place place : line.first) flags[place] |= in_slice | in_story;
    lines.push_back({{"place", line.place},
                     {"tone", tones[static_cast<std::size_t>(line.tone)]},
                     {"actor", line.actor},
                     {"text", line.text},
                     {"aside", line.aside}});
  }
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
    table.insert(table.end(),
                 {step.number, step.time.time_since_epoch().count(),
                  kinds.number(std::string(name_of(step.kind))), lanes.number_if_any(step.node),
                  lanes.number_if_any(step.peer),
                  texts.number(whole ? step.text : abridged(step.text, share)),
                  static_cast<std::int64_t>(detail::cause_of(trace, step)),
                  marks[place] | (step.fault ? is_fault : 0) | (inbound ? at_receiver : 0)});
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

std::string failure_page(const TraceLog& trace, const std::optional<Failure>& failure,
                         const RunSource& source) {
  std::vector<int> marks(trace.steps().size());
  Json data{{"title", source.title},
            {"command", source.command},
            {"caseText", abridged(source.case_text, longest_case)},
            {"whyNothingIsProved", source.why_nothing_is_proved},
            {"total", trace.total()},
            {"failure", failure ? to_json(*failure) : Json()},
            {"operations", failure ? cite(trace, *failure, marks) : Json::array()},
            {"story", failure ? tell(trace, *failure, marks) : Json::array()}};
  add_steps(trace, marks, data);
  return detail::fill(detail::failure_template, data);
}

}  // namespace derail
