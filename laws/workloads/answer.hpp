#pragma once

#include <derail/model/result.hpp>

#include <cstdint>
#include <string>
#include <utility>

namespace derail::workloads {

/// Says why a request gave no reply.
struct RequestError {
  enum class Kind : std::uint8_t {
    in_doubt,   ///< It may take effect at any later time, or never.
    refused,    ///< It certainly had no effect.
    malformed,  ///< The reply has the wrong shape, which breaks a law.
  };

  Kind kind = Kind::in_doubt;
  std::string text;
};

/// A client's answer to a request: its reply, `refused()` or `in_doubt(...)`.
template <class Reply>
using Answer = Result<Reply, RequestError>;

[[nodiscard]] inline auto refused() { return fail(RequestError{RequestError::Kind::refused, {}}); }

/// `error` is shown in stories, and is a few words such as "Timeout".
[[nodiscard]] inline auto in_doubt(std::string error) {
  return fail(RequestError{RequestError::Kind::in_doubt, std::move(error)});
}

}  // namespace derail::workloads
