#include <derail/sim/case/case.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/internal/messages.hpp>
#include <derail/sim/report/internal/trace_printer.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace derail::detail {
namespace {

constexpr int trace_version = 2;

std::string trace_line(const Step& step) {
  std::string line =
      fmt::format("{} {:>6}  {:>12}  {}{}{}", step.fault ? '!' : ' ', step.number,
                  to_string(step.time), step.node, step.node.empty() ? "" : " ", inert(step.text));
  if (step.cause != no_step) line += fmt::format("  ← {}", step.cause);
  if (step.depends_on != no_step && step.depends_on != step.cause)
    line += fmt::format(", {}", step.depends_on);
  return line + '\n';
}

using Json = nlohmann::ordered_json;

// A step has these only where they apply.
void add_facts(const Step& step, Json& line) {
  if (step.depends_on != no_step) line["depends_on"] = step.depends_on;
  if (step.landmark) line["landmark"] = true;
  if (step.timed_out) line["timed_out"] = true;
  if (step.length) line["length_ns"] = step.length->count();
  if (!step.side.empty()) line["sides"] = std::vector{step.side, step.other_side};
  if (is_message(step)) {
    const auto [from, to] = envelope_of(step);
    line["message"] = {{"text", step.passage.message}, {"from", from}, {"to", to}};
  }
  if (step.passage.loss != Loss::none) line["loss"] = name_of(step.passage.loss);
  for (const DiskLoss& loss : step.disk_losses) {
    line["disk_losses"].push_back({{"path", loss.path}, {"text", loss.text}});
  }
  for (const StepDecision& told : step.decisions) {
    line["decisions"].push_back({{"decision", to_string(told.decision)},
                                 {"shapes_step", told.shapes_step},
                                 {"words", told.words}});
  }
  for (const auto& [number, words] : step.cited) {
    line["cited"].push_back({{"step", number}, {"words", words}});
  }
}

std::string json_line(const Step& step) {
  Json line;
  line["version"] = trace_version;
  line["step"] = step.number;
  line["time_ns"] = step.time.time_since_epoch().count();
  line["kind"] = name_of(step.kind);
  line["node"] = step.node;
  line["peer"] = step.peer;
  line["subject"] = step.subject;
  line["text"] = step.text;
  line["cause"] = step.cause == no_step ? Json() : Json(step.cause);
  line["fault"] = step.fault;
  line["digest"] = fmt::format("{:016x}", step.digest);
  add_facts(step, line);
  return line.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

TracePrinter::TracePrinter(std::FILE* text, std::FILE* json_lines,
                           std::span<const std::string> nodes)
    : text_(text), json_lines_(json_lines) {
  for (const std::string& list : nodes) {
    for (const std::string_view node : split(list, ", ")) wanted_.push_back(normalized(node));
  }
}

void TracePrinter::print(const Step& step) {
  if (error_ != 0 || !wants(step)) return;
  if (text_ != nullptr) write(text_, trace_line(step));
  if (json_lines_ != nullptr) write(json_lines_, json_line(step));
}

void TracePrinter::check() const {
  if (error_ != 0) {
    throw std::system_error(error_, std::generic_category(), "cannot write the trace");
  }
  for (const std::string& node : wanted_) {
    if (seen_.contains(node)) continue;
    throw InputError(fmt::format("--node: this run has no node or store `{:.80}`. It has: {:.2000}",
                                 inert(node), joined(seen_)));
  }
}

// A node's own steps, the cuts that it is on a side of, and the calls to a store.
bool TracePrinter::wants(const Step& step) {
  if (wanted_.empty()) return true;
  const auto is_wanted = [&](const std::string& name) {
    return !name.empty() && std::ranges::count(wanted_, *seen_.insert(normalized(name)).first) > 0;
  };
  const bool at_store = step.kind == StepKind::call && is_wanted(step.peer);
  return is_wanted(step.node) || at_store || std::ranges::any_of(step.side, is_wanted) ||
         std::ranges::any_of(step.other_side, is_wanted);
}

void TracePrinter::write(std::FILE* stream, const std::string& line) {
  if (std::fputs(line.c_str(), stream) < 0 || std::fflush(stream) != 0) error_ = errno;
}

}  // namespace derail::detail
