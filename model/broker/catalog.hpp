#pragma once

#include <derail/model/broker/error.hpp>
#include <derail/model/broker/event.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace derail::broker {

struct CatalogEntry {
  std::string type;
  std::string owner;
  std::string version;
  Status status = Status::active;
  /// Counts how many live subscriptions have ever been made to the type.
  std::uint64_t consumer_count = 0;
};

/// Lists the event types that exist. It can outlive a broker, and is safe to share between threads.
class Catalog {
 public:
  /// A type is registered once, and its status never changes.
  [[nodiscard]] Outcome<void> register_type(const CatalogEntry& entry);

  [[nodiscard]] std::optional<Status> status_of(std::string_view type) const;

  /// Raises a registered type's `consumer_count`.
  void count_consumer(std::string_view type);

  /// Returns all entries, sorted by type.
  [[nodiscard]] std::vector<CatalogEntry> entries() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, CatalogEntry, std::less<>> entries_;
};

}  // namespace derail::broker
