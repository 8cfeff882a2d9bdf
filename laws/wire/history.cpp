#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/history.hpp>
#include <derail/laws/wire/internal/lines.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <fmt/core.h>

#include <istream>

namespace derail::laws::wire {
namespace {

Json take_reply(Json& entry) {
  const Json& found = require(entry, "expect");
  if (!found.is_object()) refuse("expect", R"(a reply, such as {"ok":null})", found);
  Json reply = std::move(entry["expect"]);
  entry.erase("expect");
  return reply;
}

}  // namespace

HistoryTotals judge_history(std::istream& history, std::string_view name, Subject& judge,
                            const std::function<void(const Difference&)>& report) {
  HistoryTotals totals;
  LineReader lines(history);
  // After a wrong reply the recorded program's state is unknown, until the next `reset`.
  bool diverged = false;
  try {
    while (const auto line = lines.next()) {
      Json request = parse_line(*line);
      const Json recorded = take_reply(request);
      ++totals.requests;
      if (field<std::string>(request, "op") == "reset") {
        ++totals.cases;
        diverged = false;
      }
      if (diverged) continue;
      const Json expected = judge.answer(request);
      if (same(expected, recorded)) continue;
      diverged = true;
      ++totals.wrong_cases;
      report({lines.line_number(), request_text(request), to_text(expected), to_text(recorded)});
    }
  } catch (const MalformedRequest& error) {
    throw InputError(fmt::format("{}:{}: {}", name, lines.line_number(), error.what()));
  }
  if (history.bad()) throw InputError(fmt::format("{}: cannot be read", name));
  if (totals.requests == 0) throw InputError(fmt::format("{}: holds no requests", name));
  return totals;
}

}  // namespace derail::laws::wire
