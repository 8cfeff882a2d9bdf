#include <derail/scenarios/pubsub/internal/watched_storage.hpp>

#include <algorithm>

namespace derail::scenarios {

using broker::FileResult;

WatchedStorage::Call::Call(WatchedStorage& storage, Kind its_kind)
    : kind(its_kind), request(storage.causes_.begin_request()), storage_(storage) {
  for (Call* const other : storage.calls_) {
    if (kind == Kind::publish && other->kind == Kind::publish)
      overlapped = other->overlapped = true;
  }
  storage.calls_.push_back(this);
}

WatchedStorage::Call::~Call() { storage_.calls_.erase(std::ranges::find(storage_.calls_, this)); }

broker::Instant WatchedStorage::now() {
  const broker::Instant reading(
      std::chrono::floor<std::chrono::milliseconds>(self_.clock().time_since_epoch()));
  service_.ledger->saw_time(reading);
  for (Call* const call : calls_) {
    call->earliest = std::min(call->earliest, reading);
    call->latest = std::max(call->latest, reading);
  }
  return reading;
}

template <class Value>
FileResult<Value> WatchedStorage::noted(FileResult<Value> result) {
  if (!result) causes_.cause_occurred();
  return result;
}

void WatchedStorage::mark_calls(bool Call::* flag) {
  for (Call* const call : calls_) call->*flag = true;
}

std::size_t WatchedStorage::publishes_under_way() const {
  return std::ranges::count(calls_, Call::Kind::publish, &Call::kind);
}

std::optional<broker::Instant> WatchedStorage::pruning_at() const {
  const broker::JournalConfig& limits = service_.settings.journal;
  if (!limits.keep_age && !limits.keep_bytes) return std::nullopt;
  std::optional<broker::Instant> latest;
  for (const Call* const call : calls_) {
    if (call->kind == Call::Kind::prune && latest < call->latest) latest = call->latest;
  }
  return latest;
}

FileResult<std::vector<broker::FileInfo>> WatchedStorage::list() {
  auto files = noted(ForwardingFiles::list());
  if (files) service_.segments->listed(*files);
  return files;
}

FileResult<std::string> WatchedStorage::read(std::string_view name, std::uint64_t offset,
                                             std::size_t size) {
  mark_calls(&Call::read);
  return noted(ForwardingFiles::read(name, offset, size));
}

FileResult<void> WatchedStorage::create(std::string_view name) {
  mark_calls(&Call::created);
  return noted(ForwardingFiles::create(name));
}

FileResult<void> WatchedStorage::append(std::string_view name, std::string_view bytes) {
  broker::Instant earliest = broker::Instant::max();
  for (const Call* const call : calls_) earliest = std::min(earliest, call->earliest);
  SegmentLedger::Segment& segment = service_.segments->appending(name, bytes.size(), earliest);
  for (Call* const call : calls_) {
    if (call->segment == &segment || (call->overlapped && call->segment != nullptr)) continue;
    call->segment = &segment;
    call->bytes = 0;
  }
  const FileResult<void> appended = noted(ForwardingFiles::append(name, bytes));
  for (Call* const call : calls_) {
    if (appended) {
      call->bytes += bytes.size();
    } else if (appended.error() == std::errc::file_too_large) {
      call->oversized |= call->created || bytes.size() > service_.storage.size_limit;
    }
  }
  return appended;
}

FileResult<void> WatchedStorage::rewrite(std::string_view name, std::uint64_t offset,
                                         std::string_view bytes) {
  return noted(ForwardingFiles::rewrite(name, offset, bytes));
}

FileResult<void> WatchedStorage::truncate(std::string_view name, std::uint64_t size) {
  mark_calls(&Call::truncated);
  return noted(ForwardingFiles::truncate(name, size));
}

FileResult<void> WatchedStorage::remove(std::string_view name) {
  const SegmentLedger::Segment* const segment = service_.segments->find(name);
  const std::optional<broker::Instant> now = pruning_at();
  for (Call* const call : calls_) {
    if (segment == nullptr || call->segment != segment) continue;
    call->segment = nullptr;
    call->was_pruned |= now.has_value();
  }
  if (now) {
    service_.laws.retention.check(service_.segments->check_may_prune(name, *now));
    if (const auto last = service_.segments->pruning(name)) service_.ledger->pruning(*last);
  }
  return noted(ForwardingFiles::remove(name));
}

FileResult<void> WatchedStorage::sync(std::string_view name) {
  return noted(ForwardingFiles::sync(name));
}

FileResult<void> WatchedStorage::sync_directory() {
  return noted(ForwardingFiles::sync_directory());
}

FileResult<broker::Extent> WatchedStorage::load() { return noted(witness_->load()); }

// What a prune has announced may go, even if a crash then leaves its removal to damage.
FileResult<void> WatchedStorage::raise(broker::Extent extent) {
  if (pruning_at()) service_.ledger->pruning(extent.pruned);
  return noted(witness_->raise(extent));
}

}  // namespace derail::scenarios
