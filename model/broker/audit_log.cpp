#include <derail/model/broker/audit_log.hpp>

#include <algorithm>
#include <iterator>
#include <utility>

namespace derail::broker {

void AuditLog::add(AuditEntry entry) {
  const std::lock_guard lock(mutex_);
  entries_.push_back(std::move(entry));
  if (entries_.size() > kept_rows_) entries_.pop_front();
  ++total_;
}

Rows<AuditEntry> AuditLog::rows(std::size_t last) const {
  const std::lock_guard lock(mutex_);
  const auto count = static_cast<std::ptrdiff_t>(std::min(last, entries_.size()));
  return {total_, {std::prev(entries_.end(), count), entries_.end()}};
}

}  // namespace derail::broker
