#pragma once

#include <derail/model/gate/gate.hpp>
#include <derail/model/result.hpp>
#include <derail/scenarios/broadcast/posting.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace derail::scenarios {

/// A station's held events, behind whichever gate the run uses.
class Backlog {
 public:
  /// The gate's progress as a station saves it. Given the events that were held, it builds the
  /// backlog again.
  using SavedProgress = std::function<std::unique_ptr<Backlog>(Postings held)>;

  enum class Answer { held, stale, refused };

  virtual ~Backlog() = default;

  /// A deliverable event is never refused, since the others may be waiting for it.
  virtual Answer offer(const Posting& posting, std::size_t capacity) = 0;
  /// The next event to deliver, or null.
  virtual const Posting* release() = 0;
  /// For a gate with epochs.
  [[nodiscard]] virtual Result<void, gate::EpochConflict> adopt(gate::EpochAddress address) = 0;

  [[nodiscard]] virtual gate::Status status(const Posting& posting) const = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;
  /// In order of arrival.
  [[nodiscard]] virtual std::vector<const Posting*> held() const = 0;
  [[nodiscard]] virtual SavedProgress progress() const = 0;
  /// The progress as it would be if these had been released too, each in its own epoch.
  [[nodiscard]] virtual SavedProgress progress_after(Postings released) const = 0;
};

}  // namespace derail::scenarios
