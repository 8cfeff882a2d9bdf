#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/internal/output.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/internal/citations.hpp>
#include <derail/sim/report/internal/colour.hpp>
#include <derail/sim/report/internal/moments.hpp>
#include <derail/sim/report/internal/plot.hpp>
#include <derail/sim/report/internal/wording.hpp>
#include <derail/sim/report/story.hpp>
#include <derail/sim/world/laws/law.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace derail {
namespace {

using namespace colour;
using detail::abridged;
using detail::count_characters;
using detail::PlotLine;

constexpr std::size_t widest_actor = 32;
constexpr std::size_t narrowest_text = 40;
constexpr std::size_t longest_key_text = 200;
constexpr std::size_t fewest_step_lines = 10;
constexpr std::size_t longest_told_value = 400;

struct Row {
  std::string_view mark, colour;
  std::string step, time, actor, text, aside, cited;
  bool is_key = false;  ///< It may overrun the width, since its middle may be the point.
};

class Printer {
 public:
  explicit Printer(const StoryStyle& style) : style_(style) {}

  void heading(const Failure& failure) {
    text_ +=
        fmt::format("{} {}\n", paint(bold_red, std::string(detail::heading_of(failure.kind)) + ":"),
                    paint(bold, value(failure.law)));
    if (failure.violation != detail::plain_failure().violation()) {
      field("cause", "", failure.violation.cause);
      field("expected", green, failure.violation.expected);
      field("actual", red, failure.violation.actual);
    }
    if (failure.kind == Failure::Kind::out_of_budget && failure.law != step_budget_law) {
      field("try", "", "a longer `settle`, as things were still changing");
    }
    std::string_view label = "involves";
    for (const CitedOperation& operation : failure.operations) {
      field(
          std::exchange(label, ""), "",
          fmt::format("{}: {} ({})", operation.node, operation.text, detail::times_of(operation)));
    }
    label = "waiting";
    for (const std::string& wait : failure.waits) field(std::exchange(label, ""), "", wait);
    if (!failure.missing_calls.empty()) {
      field("beware", yellow, detail::missing_calls_warning(failure.missing_calls));
    }
    label = "backtrace";
    for (const std::string& call : failure.backtrace) field(std::exchange(label, ""), "", call);
  }

  // The trace of a long run may no longer have a step that the law cites.
  void forgotten_citations(const TraceLog& trace) {
    std::string_view label = "earlier";
    for (const auto& [step, words] : trace.cited()) {
      if (trace.find(step) == nullptr)
        field(std::exchange(label, ""), "", fmt::format("step {}: {}", step, words));
    }
  }

  void table(const std::vector<Row>& rows) {
    const auto widest = [&](std::string Row::* column) {
      std::size_t width = 0;
      for (const Row& row : rows) width = std::max(width, count_characters(row.*column));
      return width;
    };
    const std::size_t step = widest(&Row::step), time = widest(&Row::time);
    const std::size_t actor = widest(&Row::actor);
    text_ += '\n';
    for (const Row& row : rows) {
      const std::string aside = row.aside.empty() ? "" : fmt::format("  ({})", row.aside);
      const std::size_t taken = step + time + actor + aside.size() + 8;
      const std::size_t room = std::max(style_.width, taken + narrowest_text) - taken;
      const std::size_t length = row.is_key ? std::max(room, longest_key_text) : room;
      const std::string what =
          fmt::format("{:<{}}  {}", row.actor, actor, abridged(row.text, length));
      text_ +=
          fmt::format("{} {}  {}{}{}\n", paint(row.colour, row.mark),
                      paint(faint, fmt::format("{:>{}}  {:>{}}", row.step, step, row.time, time)),
                      paint(row.colour, what), paint(faint, aside),
                      paint(bold, row.cited.empty() ? "" : "  ◀ " + row.cited));
    }
  }

  void footnote(std::string_view note) { text_ += fmt::format("  {}\n", paint(faint, note)); }

  std::string take() { return std::move(text_); }

 private:
  static std::string value(std::string_view text) {
    return abridged(inert(text), longest_told_value);
  }

  [[nodiscard]] std::string paint(std::string_view code, std::string_view text) const {
    if (!style_.colour || code.empty() || trimmed(text).empty()) return std::string(text);
    return colour::paint(code, text);
  }

  void field(std::string_view label, std::string_view colour, std::string_view text) {
    if (!text.empty()) text_ += fmt::format("  {:<9} {}\n", label, paint(colour, value(text)));
  }

  const StoryStyle& style_;
  std::string text_;
};

Row row_of(const Step& step, const PlotLine& line) {
  constexpr std::array<std::string_view, 5> colours{"", faint, cyan, yellow, bold};
  return {.mark = line.tone == PlotLine::Tone::fault ? "!" : " ",
          .colour = colours[static_cast<std::size_t>(line.tone)],
          .step = line.stepless_at ? "" : std::to_string(step.number),
          .time = to_string(line.stepless_at.value_or(step.time)),
          .actor = abridged(inert(line.actor), widest_actor),
          .text = inert(line.text),
          .aside = abridged(inert(line.aside), longest_key_text),
          .cited = abridged(inert(line.cited), longest_key_text),
          .is_key = line.is_required || line.stepless_at ||
                    (!detail::is_message(step) && !detail::is_printed(step))};
}

}  // namespace

StoryStyle style_for(std::FILE* stream) {
  const char* const no_color = std::getenv("NO_COLOR");
  return {.colour = isatty(fileno(stream)) != 0 && (no_color == nullptr || *no_color == '\0')};
}

std::string story(const TraceLog& trace, const Failure& failure, const StoryStyle& style) {
  Printer printer(style);
  printer.heading(failure);
  printer.forgotten_citations(trace);
  const auto steps = trace.steps();
  if (steps.empty()) return printer.take();

  const std::size_t listed = failure.waits.size() + failure.operations.size();
  const std::size_t room = style.step_lines - std::min(style.step_lines, listed);
  const std::size_t most = std::max(room, std::min(style.step_lines, fewest_step_lines));
  std::vector<Row> rows{{" ", faint, "step", "time", "who", "what"}};
  std::vector<bool> told(steps.size());
  for (const PlotLine& line : detail::plot(trace, detail::causal_slice(trace, failure), failure,
                                           std::max<std::size_t>(most, 1) - 1)) {
    rows.push_back(row_of(steps[line.place], line));
    for (const detail::Place place : line.steps) told[place] = true;
  }
  const Step& last = steps.back();
  if (last.kind == StepKind::violation) {
    rows.push_back({"✗", bold_red, std::to_string(last.number), to_string(last.time),
                    abridged(inert(last.node.empty() ? failure.node : last.node), widest_actor),
                    std::string(detail::ending_of(failure))});
    told.back() = true;
  }
  printer.table(rows);
  if (const std::size_t left_out = trace.total() - std::ranges::count(told, true); left_out > 0) {
    printer.footnote(
        fmt::format("{} of {} left out", with_commas(left_out), counted(trace.total(), "step")));
  }
  return printer.take();
}

// fmt escapes quotes and backslashes too, which are harmless and common in steps.
std::string inert(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  std::string plain;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '"' || quoted[i + 1] == '\\')) ++i;
    plain += quoted[i];
  }
  return plain;
}

}  // namespace derail
