#include <derail/scenarios/broadcast/saved_state.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::scenarios {

std::string Checkpoint::describe() const {
  const std::string taken = intake.describe();
  return fmt::format("{}{} delivered", taken.empty() ? "" : taken + " taken in, ", deliveries);
}

std::string Save::describe() const {
  return checkpoint->describe() + fmt::format(", {} held", held) +
         (produced != nullptr ? ", its own " + to_string(produced->id) : "");
}

std::string SavePiece::describe() const {
  return fmt::format("entries {} to {}", offset + 1, offset + entries.size());
}

bool newest_save_only(const SavedState& state, SaveId save) {
  return save.life == state.life && save.number > state.saves;
}

void SavedState::begin_life(int number) { life = std::max(life, number); }

void SavedState::write_piece(const SavePiece& piece) {
  if (!guard(*this, piece.id)) return;
  pieces.resize(std::max(pieces.size(), piece.offset + piece.entries.size()));
  std::ranges::copy(piece.entries, pieces.begin() + static_cast<std::ptrdiff_t>(piece.offset));
}

void SavedState::write(const Save& save) {
  const bool taken = guard(*this, save.id);
  if (taken) {
    saves = save.id.number;
    checkpoint = save.checkpoint;
    if (outbox && save.produced != nullptr) outbox->events.push_back(save.produced);
    const Postings ahead = Postings(pieces).first(save.sent_ahead);
    held.assign(ahead.begin(), ahead.end());
    held.insert(held.end(), save.entries.begin(), save.entries.end());
    log.insert(log.end(), held.begin() + static_cast<std::ptrdiff_t>(save.held), held.end());
    held.resize(save.held);
  }
  if (on_save) on_save(save, taken);
}

}  // namespace derail::scenarios
