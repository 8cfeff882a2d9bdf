#pragma once

#include <derail/model/result.hpp>

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace derail::coverage {

using Offset = std::int64_t;

/// A range holds the offsets from `start` up to, but not including, `end`.
struct Range {
  Offset start = 0;
  Offset end = 0;

  bool operator==(const Range&) const = default;
};

using Ranges = std::vector<Range>;

/// A key names one sink's copy of one partition. Strings compare byte for byte, and any value is
/// allowed.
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
  /// Stored data is damaged or lost, so stop using the store. The kind is then `backend`.
  bool is_damage = false;

  bool operator==(const Error&) const = default;
};

using Status = Result<void, Error>;

/// Returns text such as "[3, 7)".
std::string to_string(Range range);
/// Returns text such as "archive/orders/0".
std::string to_string(const Key& key);
/// Returns "InvalidSpan" or "Backend".
std::string to_string(Error::Kind kind);
std::string to_string(const Error& error);

/// Fails with `invalid_span` if the span starts below 0 or after its end. Every store's `record`
/// begins with this check.
[[nodiscard]] Status validate(Range span);

/// Returns the parts of [0, up_to) that lie in none of `covered`, which must be ascending.
[[nodiscard]] Ranges gaps_between(const Ranges& covered, Offset up_to);

/// Remembers which log offsets each sink has durably written, so that recovery knows what to
/// replay. Each call is atomic, and a store may be shared between threads.
class CoverageStore {
 public:
  virtual ~CoverageStore() = default;

  /// Adds the span's offsets to the key's set. Call it only once the sink's write is durable.
  /// Order and repeats do not matter, so a failed call can be retried.
  [[nodiscard]] virtual Status record(const Key& key, Range span) = 0;

  /// Returns the key's set as ascending ranges that neither overlap nor touch.
  [[nodiscard]] virtual Result<Ranges, Error> covered(const Key& key) const = 0;

  /// Returns the parts of [0, up_to) that are not covered, as ranges of the same form.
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
