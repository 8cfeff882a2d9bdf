#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/decisions/internal/kinds.hpp>
#include <derail/sim/world/trace/internal/decision_words.hpp>

#include <fmt/format.h>

#include <array>

namespace derail::detail {
namespace {

class DecisionWording {
 public:
  DecisionWording(const StepDecision& told, const Step& step)
      : decision_(told.decision),
        shaped_(told.shapes_step ? &step : nullptr),
        info_(kind_of_stream(decision_.stream)),
        outcome_(to_string(decision_.outcome)) {
    const std::vector<std::string_view> parts = split(decision_.stream, "/>");
    for (std::size_t i = 1; i < parts.size() && i <= names_.size(); ++i) names_[i - 1] = parts[i];
  }

  [[nodiscard]] std::string_view node() const {
    if (is_about_the_world(decision_) || info_.kind == Kind::timed_fault) return "";
    if (is_of_a_call()) return names_[1];
    return info_.family == "disk" || info_.family == "store" ? "" : names_[0];
  }

  [[nodiscard]] std::string words() const {
    if (is_of_a_call()) return words_of_call();
    switch (info_.kind) {
      case Kind::fault_phase: return "the fault phase lasts " + outcome_;
      case Kind::operation:
        return shaped_ != nullptr
                   ? ""
                   : fmt::format("waits to begin {} {} {}", names_[1], decision_.index, outcome_);
      case Kind::message_latency: return "takes " + outcome_;
      case Kind::message_duplicate: return "is duplicated";
      case Kind::message_order:
        return shaped_ != nullptr
                   ? turn()
                   : fmt::format("has {} to {} put off in its instant", names_[2], names_[1]);
      case Kind::timer_order: return fmt::format("\"{}\" {}", names_[1], turn());
      case Kind::message_receiver:
        return fmt::format("{} it gets {} from {}", strike(), names_[2], names_[0]);
      case Kind::probe: return fmt::format("{} it reaches \"{}\"", strike(), names_[1]);
      case Kind::link_jitter:
        return fmt::format("bytes to {} take up to {} longer", names_[1], outcome_);
      case Kind::write_split: return fmt::format("the write is split after byte {}", outcome_);
      case Kind::write_fault:
        return decision_.outcome.length ? "the write " + outcome_ : told_by_step();
      case Kind::bytes_done: return fmt::format("it gets to byte {}", outcome_);
      case Kind::sqlite_randomness: return "gives SQLite the random number " + outcome_;
      case Kind::entropy: return "draws random bytes from seed " + outcome_;
      case Kind::thread_schedule: return "runs its threads by schedule " + outcome_;
      case Kind::generated_value: return fmt::format("draws {} for \"{}\"", outcome_, names_[1]);
      case Kind::noise:
        return fmt::format("noise {} varies each {} {}", outcome_, names_[0], names_[1]);
      default: break;
    }
    if (info_.category == Category::parameter) return fmt::format("{} is {}", names_[0], outcome_);
    if (info_.category == Category::choice) {
      return fmt::format("chooses {} for \"{}\"", outcome_, names_[1]);
    }
    return told_by_step();
  }

 private:
  [[nodiscard]] bool is_of_a_call() const {
    return info_.roll == Roll::call_fault || info_.roll == Roll::call_latency;
  }

  [[nodiscard]] std::string words_of_call() const {
    const std::string call = fmt::format("{}.{}", names_[0], names_[2]);
    const bool at_call = shaped_ != nullptr && shaped_->kind == StepKind::call;
    if (info_.roll == Roll::call_latency) {
      if (at_call) return shaped_->length ? "" : "takes " + outcome_;
      return fmt::format("waits for {}, which takes {}", call, outcome_);
    }
    if (at_call) return shaped_->fault ? "" : outcome_;
    return shaped_ != nullptr && shaped_->fault ? "just before it calls " + call
                                                : fmt::format("{}: {}", call, outcome_);
  }

  [[nodiscard]] std::string turn() const {
    return fmt::format("goes {} others of its instant",
                       decision_.outcome.number < 0 ? "before" : "after");
  }

  [[nodiscard]] std::string strike() const {
    return shaped_ != nullptr ? "just after" : fmt::format("is to {} after", outcome_);
  }

  // A fault's step says what the fault was.
  [[nodiscard]] std::string told_by_step() const {
    const bool is_told =
        shaped_ != nullptr && (shaped_->fault || shaped_->kind == StepKind::send ||
                               shaped_->kind == StepKind::call || info_.kind == Kind::timed_fault);
    if (is_told) return "";
    if (info_.kind == Kind::timed_fault) return outcome_ + " changes nothing";
    return fmt::format("{}: {}", decision_.stream, outcome_);
  }

  const Decision& decision_;
  const Step* shaped_;
  const KindInfo& info_;
  std::string outcome_;
  std::array<std::string_view, 3> names_;  ///< Those of its stream, after the family.
};

}  // namespace

bool is_about_the_world(const Decision& decision) {
  const Category category = kind_of_stream(decision.stream).category;
  return category == Category::parameter || category == Category::noise;
}

bool is_a_disturbance(const Decision& decision) {
  const Category category = kind_of_stream(decision.stream).category;
  return !is_about_the_world(decision) && category != Category::operation &&
         category != Category::choice && category != Category::seed;
}

bool holds_up_a_message(const Decision& decision) {
  return kind_of_stream(decision.stream).kind == Kind::message_latency;
}

void put_in_words(StepDecision& told, const Step& step) {
  const DecisionWording wording(told, step);
  told.node = wording.node();
  told.words = wording.words();
}

}  // namespace derail::detail
