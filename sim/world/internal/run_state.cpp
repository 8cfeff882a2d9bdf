#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/internal/run_state.hpp>

#include <stdexcept>

namespace derail::detail {

std::string_view RunState::keep_text(std::string_view text) {
  char* const copy = static_cast<char*>(arena.allocate(text.size() + 1, 1));
  return {copy, text.copy(copy, text.size())};
}

Label RunState::label(std::string_view text) {
  const std::string_view kept = keep_text(trimmed(text));
  if (kept.empty()) throw std::invalid_argument("a label or a name cannot be empty");
  replace_separators({const_cast<char*>(kept.data()), kept.size()});
  return Label::of_lasting(kept);
}

}  // namespace derail::detail
