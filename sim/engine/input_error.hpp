#pragma once

#include <stdexcept>

namespace derail {

/// Bad usage or bad input. The command line prints the message and exits with status 2, so the
/// message names the cause, the file and line if there is one, and what is allowed.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace derail
