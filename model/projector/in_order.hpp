#pragma once

#include <derail/model/projector/stores.hpp>

#include <chrono>
#include <functional>
#include <map>
#include <memory>

namespace derail::projector {

/// Shows a projector a hot store whose writes overlap as one whose writes commit in order:
/// `read_changes` stops at the first hole. Once it has known of a hole for `hole_timeout`, it
/// aborts that write and reads on. So a writer that has died delays the projector, and a slow one
/// has to begin again, but no committed row is ever passed.
class InOrderHotStore final : public HotStoreWrapper {
 public:
  using Span = std::chrono::nanoseconds;

  /// `steady_now` gives the time since any fixed instant. It must not jump, as a wall clock can.
  InOrderHotStore(std::shared_ptr<HotStore> inner, std::function<Span()> steady_now,
                  Span hole_timeout);

  [[nodiscard]] Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override;

 private:
  /// Returns the number up to which no write can commit any more.
  [[nodiscard]] ChangeSeq settled_through(const Commits& commits) const;

  std::shared_ptr<HotStore> store_;
  std::function<Span()> steady_now_;
  Span hole_timeout_;
  mutable std::map<ChangeSeq, Span> first_seen_;
};

}  // namespace derail::projector
