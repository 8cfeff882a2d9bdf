#include <derail/model/broker/error.hpp>

#include <fmt/format.h>

namespace derail::broker {

std::string_view to_string(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_retention_window: return "InvalidRetentionWindow";
    case ErrorKind::invalid_config: return "InvalidConfig";
    case ErrorKind::invalid_cursor: return "InvalidCursor";
    case ErrorKind::lifecycle_violation: return "LifecycleViolation";
    case ErrorKind::validation_rejected: return "ValidationRejected";
    case ErrorKind::unregistered_event_type: return "UnregisteredEventType";
    case ErrorKind::cursor_expired: return "CursorExpired";
    case ErrorKind::subscription_not_found: return "SubscriptionNotFound";
    case ErrorKind::journal_write: return "JournalWrite";
    case ErrorKind::journal_write_timeout: return "JournalWriteTimeout";
    case ErrorKind::journal_read: return "JournalRead";
    case ErrorKind::corrupt: return "Corrupt";
    case ErrorKind::newer_format: return "NewerFormat";
  }
  return "Unknown";
}

std::string to_string(const Error& error) {
  std::string text(to_string(error.kind));
  for (const std::string* part : {&error.code, &error.type, &error.subscription, &error.detail}) {
    if (!part->empty()) text += fmt::format(": {}", *part);
  }
  if (error.kind == ErrorKind::cursor_expired) {
    text += fmt::format(": the oldest cursor is {}", error.oldest.value);
  }
  return text;
}

}  // namespace derail::broker
