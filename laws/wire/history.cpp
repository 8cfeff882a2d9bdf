#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/history.hpp>
#include <derail/laws/wire/internal/lines.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <fmt/format.h>

#include <istream>

namespace derail::laws::wire {
namespace {

Json take_reply(Json& entry) {
  auto reply = entry.get_ref<Json::object_t&>().extract("expect");
  if (!reply) throw MalformedRequest("`expect` is missing");
  if (!reply.mapped().is_object())
    refuse("expect", R"(a reply, such as {"ok":null})", reply.mapped());
  return std::move(reply.mapped());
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
      Json recorded = take_reply(request);
      ++totals.requests;
      if (field<std::string_view>(request, "op") == "reset") {
        ++totals.cases;
        diverged = false;
      }
      if (diverged) continue;
      Json expected = judge.answer(request);
      if (!same(expected, recorded)) {
        diverged = true;
        ++totals.wrong_cases;
        report({lines.line_number(), request_text(request), to_text(expected), to_text(recorded)});
      }
      for (Json* used : {&request, &recorded, &expected}) discard(*used);
    }
  } catch (const MalformedRequest& error) {
    throw InputError(fmt::format("{}:{}: {}", name, lines.line_number(), error.what()));
  }
  if (history.bad()) throw InputError(fmt::format("{}: cannot be read", name));
  if (totals.requests == 0) throw InputError(fmt::format("{}: holds no requests", name));
  return totals;
}

}  // namespace derail::laws::wire
