#include <derail/model/broker/catalog.hpp>

namespace derail::broker {

Outcome<void> Catalog::register_type(const CatalogEntry& entry) {
  const std::lock_guard lock(mutex_);
  if (entries_.try_emplace(entry.type, entry).second) return {};
  return fail(Error{.kind = ErrorKind::lifecycle_violation,
                    .detail = entry.type + " is already registered"});
}

std::optional<Status> Catalog::status_of(std::string_view type) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(type);
  if (found == entries_.end()) return std::nullopt;
  return found->second.status;
}

void Catalog::count_consumer(std::string_view type) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(type);
  if (found != entries_.end()) ++found->second.consumer_count;
}

std::vector<CatalogEntry> Catalog::entries() const {
  const std::lock_guard lock(mutex_);
  std::vector<CatalogEntry> sorted;
  sorted.reserve(entries_.size());
  for (const auto& named : entries_) sorted.push_back(named.second);
  return sorted;
}

}  // namespace derail::broker
