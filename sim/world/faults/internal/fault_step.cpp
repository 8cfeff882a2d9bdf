#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>

#include <algorithm>
#include <array>

namespace derail::detail {
namespace {

using Verb = FaultStep::Verb;

struct Form {
  Verb verb;
  std::string_view start;
  std::string_view middle;  ///< Between the two parties, if there are two.
};

// In the order of Verb.
constexpr std::array step_forms{
    Form{Verb::crash, "crash ", ""},
    Form{Verb::restart, "restart ", ""},
    Form{Verb::pause, "pause ", ""},
    Form{Verb::resume, "resume ", ""},
    Form{Verb::cut, "cut ", " from "},
    Form{Verb::cut_one_way, "cut ", " to "},
    Form{Verb::clog, "clog ", " to "},
    Form{Verb::mend, "mend", ""},
    Form{Verb::jump, "move the clock of ", ""},
};

[[noreturn]] void refuse_step() {
  throw InputError(
      "a step is `at TIME`, then one of `crash A`, `restart A`, `pause A`, `resume A`, "
      "`cut A from B`, `cut A to B` (one way), `isolate A`, `clog A to B`, `mend` or "
      "`move the clock of A by DURATION`, then `for DURATION` if it is to end by itself");
}

}  // namespace

std::vector<std::string_view> steps_of(std::string_view script) { return split(script, ";\n"); }

FaultStep parse_fault_step(const Outcome& outcome) {
  std::string what = normalized(outcome.what);
  if (constexpr std::string_view isolate = "isolate "; what.starts_with(isolate)) {
    what = "cut " + what.substr(isolate.size()) + " from " + std::string(everyone_else);
  }
  const auto* const form = std::ranges::find_if(step_forms, [&](const Form& candidate) {
    return what.starts_with(candidate.start) &&
           what.find(candidate.middle, candidate.start.size()) != std::string::npos;
  });
  if (form == step_forms.end() || !outcome.at) refuse_step();

  FaultStep step{.verb = form->verb, .at = *outcome.at, .length = outcome.length};
  const std::string parties = what.substr(form->start.size());
  const auto middle = form->middle.empty() ? std::string::npos : parties.find(form->middle);
  step.left.phrase = parties.substr(0, middle);
  if (middle != std::string::npos) step.right.phrase = parties.substr(middle + form->middle.size());
  step.amount = outcome.amount.value_or(0ns);

  const bool lasts = step.verb != Verb::restart && step.verb != Verb::resume &&
                     step.verb != Verb::mend && step.verb != Verb::jump;
  if (outcome.amount.has_value() != (step.verb == Verb::jump) || (step.length && !lasts) ||
      step.left.phrase.empty() != (step.verb == Verb::mend)) {
    refuse_step();
  }
  return step;
}

Outcome outcome_of(const FaultStep& step, const std::string& left, const std::string& right) {
  const Form& form = step_forms[static_cast<std::size_t>(step.verb)];
  return {.what = std::string(form.start) + left + std::string(form.middle) + right,
          .amount = step.verb == Verb::jump ? std::optional(step.amount) : std::nullopt,
          .at = step.at,
          .length = step.length};
}

std::vector<std::string> items_in(std::string_view phrase) {
  std::vector<std::string> items;
  for (const std::string_view piece : split(phrase, ",")) {
    items.emplace_back();
    for (const std::string_view word : split(piece, " ")) {
      if (word == "and") {
        items.emplace_back();
      } else {
        items.back().append(items.back().empty() ? "" : " ").append(word);
      }
    }
  }
  std::erase(items, "");
  return items;
}

bool is_step_keyword(std::string_view word) {
  constexpr std::array<std::string_view, 6> keywords{"at", "for", "by", "from", "to", "and"};
  return std::ranges::find(keywords, normalized(word)) != keywords.end();
}

}  // namespace derail::detail
