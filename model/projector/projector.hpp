#pragma once

#include <derail/model/projector/row.hpp>
#include <derail/model/result.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace derail::projector {

/// A timestamp is what the caller's clock shows, from any epoch. It may jump either way.
using Timestamp = std::chrono::milliseconds;

struct Error {
  /// Names the store call that failed, such as "read_changes".
  std::string at;
  std::string message;

  bool operator==(const Error&) const = default;
};

/// A projector consumes a hot store's changes, and a Runtime drives it. Only one thread may use it
/// at a time.
class Projector {
 public:
  virtual ~Projector() = default;

  [[nodiscard]] virtual std::string_view id() const = 0;

  /// Returns the change up to which every row is applied or dead-lettered, durably. Pruning relies
  /// on it.
  [[nodiscard]] virtual ChangeSeq cursor() const = 0;

  /// Makes one pass over at most `limit` rows, and returns how many it is done with.
  [[nodiscard]] virtual Result<std::size_t, Error> project_batch(std::size_t limit,
                                                                 Timestamp now) = 0;
};

/// Passes every call to another projector. Derive from it to change one.
class ProjectorWrapper : public Projector {
 public:
  explicit ProjectorWrapper(std::shared_ptr<Projector> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] std::string_view id() const override { return inner_->id(); }
  [[nodiscard]] ChangeSeq cursor() const override { return inner_->cursor(); }
  [[nodiscard]] Result<std::size_t, Error> project_batch(std::size_t limit,
                                                         Timestamp now) override {
    return inner_->project_batch(limit, now);
  }

 private:
  std::shared_ptr<Projector> inner_;
};

/// Returns whether `now` is `interval` or more after `since`, without overflow. It is false if
/// `now` is earlier.
[[nodiscard]] constexpr bool has_elapsed(std::chrono::milliseconds interval, Timestamp since,
                                         Timestamp now) {
  if (now < since) return false;
  const auto elapsed =
      static_cast<std::uint64_t>(now.count()) - static_cast<std::uint64_t>(since.count());
  return std::cmp_greater_equal(elapsed, interval.count());
}

}  // namespace derail::projector
