#pragma once

#include <derail/model/gate/producer.hpp>
#include <derail/scenarios/broadcast/backlog.hpp>
#include <derail/scenarios/broadcast/intake.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// What a station keeps in its store, and the writes that change it.
namespace derail::scenarios {

/// How far a station has got.
struct Checkpoint {
  Backlog::SavedProgress progress;
  gate::VersionVector knowledge;
  gate::HybridClock clock;
  Intake intake;
  std::optional<gate::EpochAddress> epoch;
  std::size_t deliveries = 0;

  [[nodiscard]] std::string describe() const;
};

/// Names a save. Both numbers rise, by which a store knows a write that is overtaken.
struct SaveId {
  /// How often the station had restarted.
  int life = 0;
  std::uint64_t number = 0;
};

/// One atomic change. Its entries are the held events, and then a gateway's new deliveries.
struct Save {
  SaveId id;
  std::shared_ptr<const Checkpoint> checkpoint;
  const Posting* produced = nullptr;
  std::size_t held = 0;
  /// So many entries have gone ahead in pieces, and `entries` has the rest.
  std::size_t sent_ahead = 0;
  std::vector<const Posting*> entries;

  [[nodiscard]] std::string describe() const;
};

/// Some entries of a save that is too large for one write. They count once the save itself lands.
struct SavePiece {
  SaveId id;
  std::size_t offset = 0;
  std::vector<const Posting*> entries;

  [[nodiscard]] std::string describe() const;
};

struct SavedState;

/// Whether a store takes a write of that save.
using SaveGuard = bool (*)(const SavedState&, SaveId);

/// Takes only a save that is past the last one, from the life that loaded the state last.
bool newest_save_only(const SavedState& state, SaveId save);

struct SavedState {
  /// Shuts out the writes of earlier lives that are still on their way.
  void begin_life(int number);
  void write_piece(const SavePiece& piece);
  void write(const Save& save);

  std::shared_ptr<const Checkpoint> checkpoint;
  std::vector<const Posting*> held;
  /// It is absent if the station keeps its outbox in a file.
  std::optional<Outbox> outbox;
  /// A gateway's deliveries, in order.
  std::vector<const Posting*> log;
  std::vector<const Posting*> pieces;
  int life = 0;
  std::uint64_t saves = 0;

  SaveGuard guard = newest_save_only;
  /// It is told of each save that lands, and whether the guard took it.
  std::function<void(const Save&, bool taken)> on_save;
};

}  // namespace derail::scenarios
