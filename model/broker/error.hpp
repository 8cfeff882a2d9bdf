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
  std::string code;          ///< validation_rejected: the first rule broken.
  std::string type;          ///< unregistered_event_type and cursor_expired.
  Cursor oldest;             ///< cursor_expired: the lowest cursor that can still be followed.
  std::string subscription;  ///< subscription_not_found.
  std::string detail;        ///< The cause, for people.

  /// The event of this failed publish may yet appear in a replay. So it is after a timeout, and
  /// after a failed write that the disk would not undo. Every other error is a refusal.
  bool outcome_unknown = false;
};

template <class Value>
using Outcome = Result<Value, Error>;

/// The contract's name, such as "CursorExpired".
std::string_view to_string(ErrorKind kind);

/// The kind and its particulars, on one line.
std::string to_string(const Error& error);

}  // namespace derail::broker
