#pragma once

#include <derail/model/projector/projector.hpp>
#include <derail/model/projector/stores.hpp>

namespace derail::projector {

struct FeedOptions {
  /// A row is dead-lettered after this many failures in a row. 0 acts as 1.
  std::uint32_t max_attempts = 5;
  /// At least this much time passes between two sweeps of the dead letters.
  std::chrono::milliseconds sweep_interval{60'000};
  /// Projectors over one hot store each need their own id, bit and feed.
  std::string id = "feed";
  DeadLetterBit bit = DeadLetterBit::feed;
};

/// Copies a hot store's changes into a feed, at least once. A row that keeps failing is
/// dead-lettered so that the cursor can move on, and idle passes retry the dead letters.
class FeedProjector final : public Projector {
 public:
  /// Loads the cursor from the feed. Both stores must outlive the projector.
  [[nodiscard]] static Result<std::unique_ptr<Projector>, Error> open(
      HotStore& hot_store, Feed& feed, const FeedOptions& options = {});

  /// Starts from `cursor`, which must be the feed's.
  FeedProjector(HotStore& hot_store, Feed& feed, FeedOptions options, ChangeSeq cursor)
      : hot_store_(hot_store), feed_(feed), options_(std::move(options)), cursor_(cursor) {}

  [[nodiscard]] std::string_view id() const override { return options_.id; }
  [[nodiscard]] ChangeSeq cursor() const override { return cursor_; }

  /// Counts the rows applied or dead-lettered, or those that a sweep resolved.
  [[nodiscard]] Result<std::size_t, Error> project_batch(std::size_t limit, Timestamp now) override;

 private:
  struct Streak {
    ChangeSeq change_seq{};
    std::uint64_t failures = 0;
  };

  /// Returns whether the cursor may pass the row.
  bool consume(const Row& row);
  Result<std::size_t, Error> sweep(std::size_t limit);

  HotStore& hot_store_;
  Feed& feed_;
  FeedOptions options_;
  ChangeSeq cursor_;
  Streak streak_;
  Timestamp last_sweep_{0};
  ChangeSeq sweep_position_{0};
};

}  // namespace derail::projector
