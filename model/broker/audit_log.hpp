#pragma once

#include <derail/model/broker/records.hpp>

#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>

namespace derail::broker {

/// Keeps the latest publishes that a durable broker left in doubt. It can outlive the broker, and
/// is safe to share between threads.
class AuditLog {
 public:
  explicit AuditLog(std::size_t kept_rows = default_record_rows) : kept_rows_(kept_rows) {}

  void add(AuditEntry entry);
  [[nodiscard]] Rows<AuditEntry> rows(std::size_t last = all_rows) const;

 private:
  mutable std::mutex mutex_;
  std::size_t kept_rows_;
  std::uint64_t total_ = 0;
  std::list<AuditEntry> entries_;
};

}  // namespace derail::broker
