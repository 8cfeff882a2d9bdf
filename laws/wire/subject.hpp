#pragma once

#include <nlohmann/json_fwd.hpp>

#include <stdexcept>

namespace derail::laws::wire {

using Json = nlohmann::json;

/// A request may nest this deep. Copying, comparing and printing a value take stack for each level.
inline constexpr int deepest_nesting = 128;

/// This is thrown for a request that the protocol does not define: an unknown op, or an argument
/// that is missing, of the wrong type or out of range. The message names which.
class MalformedRequest : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A subject is anything that answers wire requests: a component, a reference model or another
/// program.
class Subject {
 public:
  virtual ~Subject() = default;

  /// Returns the reply to one request. The first request of each case is its `reset`. Throws
  /// MalformedRequest, having changed nothing.
  virtual Json answer(const Json& request) = 0;
};

}  // namespace derail::laws::wire
