#pragma once

#include <tl/expected.hpp>

#include <type_traits>
#include <utility>

namespace derail {

/// Components report errors as values. Mark each function that returns one [[nodiscard]].
template <class Value, class Error>
using Result = tl::expected<Value, Error>;

template <class Error>
[[nodiscard]] auto fail(Error&& error) {
  return tl::unexpected<std::decay_t<Error>>(std::forward<Error>(error));
}

}  // namespace derail
