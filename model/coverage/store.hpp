#pragma once

#include <derail/model/result.hpp>

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace derail::coverage {

using Offset = std::int64_t;

/// The offsets from `start` up to, but not including, `end`.
struct Range {
  Offset start = 0;
  Offset end = 0;

  bool operator==(const Range&) const = default;
};

using Ranges = std::vector<Range>;

/// One sink's copy of one partition. Strings compare byte for byte, and any value is allowed.
struct Key {
  std::string sink;
  std::string topic;
  std::int32_t partition = 0;

  auto operator<=>(const Key&) const = default;
};

struct Error {
  enum class Kind {
    invalid_span,  ///< The start is negative or above the end.
    backend,       ///< Storage failed. A `record` took effect wholly or not at all.
  };

  Kind kind{};
  std::string message;

  bool operator==(const Error&) const = default;
};

using Status = Result<void, Error>;

/// "[3, 7)"
std::string to_string(Range range);
/// "archive/orders/0"
std::string to_string(const Key& key);
/// "InvalidSpan" or "Backend".
std::string to_string(Error::Kind kind);
std::string to_string(const Error& error);

/// The check with which every store's `record` begins.
[[nodiscard]] Status validate(Range span);

/// What ascending `covered` ranges leave of [0, up_to).
[[nodiscard]] Ranges gaps_between(const Ranges& covered, Offset up_to);

/// Remembers which log offsets each sink has durably written, so that recovery knows what to
/// replay. Each call is atomic, and a store may be shared between threads.
class CoverageStore {
 public:
  virtual ~CoverageStore() = default;

  /// Adds the span's offsets to the key's set. Call it only once the sink's write is durable.
  /// Order and repeats do not matter, so a failed call can be retried.
  [[nodiscard]] virtual Status record(const Key& key, Range span) = 0;

  /// The key's set as ascending ranges that neither overlap nor touch.
  [[nodiscard]] virtual Result<Ranges, Error> covered(const Key& key) const = 0;

  /// What `covered` leaves of [0, up_to), in the same form.
  [[nodiscard]] virtual Result<Ranges, Error> gaps(const Key& key, Offset up_to) const;
};

/// Passes `record` and `covered` to another store, and derives `gaps` from its own `covered`.
/// Derive from it to change one call.
class CoverageWrapper : public CoverageStore {
 public:
  explicit CoverageWrapper(std::shared_ptr<CoverageStore> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] Status record(const Key& key, Range span) override {
    return inner_->record(key, span);
  }
  [[nodiscard]] Result<Ranges, Error> covered(const Key& key) const override {
    return inner_->covered(key);
  }

 private:
  std::shared_ptr<CoverageStore> inner_;
};

}  // namespace derail::coverage
