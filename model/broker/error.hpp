#pragma once

#include <derail/model/broker/cursor.hpp>
#include <derail/model/result.hpp>

#include <string>
#include <string_view>

namespace derail::broker {

enum class ErrorKind {
  invalid_retention_window,
  invalid_config,
  invalid_cursor,
  lifecycle_violation,
  validation_rejected,
  unregistered_event_type,
  cursor_expired,
  subscription_not_found,
  journal_write,
  journal_write_timeout,
  journal_read,
  corrupt,
  newer_format,
};

struct Error {
  ErrorKind kind;
  std::string code;          ///< For validation_rejected, it names the first rule broken.
  std::string type;          ///< It is set for unregistered_event_type and cursor_expired.
  Cursor oldest;             ///< For cursor_expired, it is the lowest cursor that can be followed.
  std::string subscription;  ///< It is set for subscription_not_found.
  std::string detail;        ///< This tells a person the cause.

  /// The event of this failed publish may yet appear in a replay. So it is after a timeout, and
  /// after a failed write that could not be undone. Every other error is a refusal.
  bool outcome_unknown = false;
  /// The event of this journal_write does not fit even in a file of its own, so no retry can help.
  bool too_large = false;
};

template <class Value>
using Outcome = Result<Value, Error>;

/// Returns the contract's name, such as "CursorExpired".
std::string_view to_string(ErrorKind kind);

/// Returns the kind and its particulars, on one line.
std::string to_string(const Error& error);

}  // namespace derail::broker
