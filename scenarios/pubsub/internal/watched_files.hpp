#pragma once

#include <derail/scenarios/pubsub/internal/broker_service.hpp>

namespace derail::scenarios {

/// A broker's files, which note what it does with them and tell the ledgers.
class WatchedFiles final : public broker::ForwardingFiles {
 public:
  /// Of one call of the broker.
  struct Use {
    /// Whether the call is entitled to remove events.
    bool prunes = false;
    bool failed = false, read = false, truncated = false;
    /// What it added to `last_written`.
    std::uint64_t bytes = 0;
    /// Its readings of the clock.
    broker::Instant earliest = broker::Instant::max(), latest = broker::Instant::min();
  };

  WatchedFiles(Files& inner, const BrokerService& service)
      : ForwardingFiles(inner), service_(service) {}

  broker::FileResult<std::vector<broker::FileInfo>> list() override {
    auto files = noted(ForwardingFiles::list());
    if (files) service_.segments->listed(*files);
    return files;
  }
  broker::FileResult<std::string> read(std::string_view name, std::uint64_t offset,
                                       std::size_t size) override {
    use.read = true;
    return noted(ForwardingFiles::read(name, offset, size));
  }
  broker::FileResult<void> create(std::string_view name) override {
    return noted(ForwardingFiles::create(name));
  }
  broker::FileResult<void> append(std::string_view name, std::string_view bytes) override {
    if (last_written != name) {
      last_written = name;
      use.bytes = 0;
    }
    service_.segments->appending(name, bytes.size(), use.earliest);
    return noted(ForwardingFiles::append(name, bytes)).map([&] { use.bytes += bytes.size(); });
  }
  broker::FileResult<void> rewrite(std::string_view name, std::uint64_t offset,
                                   std::string_view bytes) override {
    return noted(ForwardingFiles::rewrite(name, offset, bytes));
  }
  broker::FileResult<void> truncate(std::string_view name, std::uint64_t size) override {
    use.truncated = true;
    return noted(ForwardingFiles::truncate(name, size));
  }
  broker::FileResult<void> remove(std::string_view name) override {
    if (use.prunes) {
      service_.laws.retention.check(service_.segments->check_may_prune(name, use.latest));
      if (const auto last = service_.segments->pruning(name)) service_.ledger->pruning(*last);
    }
    return noted(ForwardingFiles::remove(name));
  }
  broker::FileResult<void> sync(std::string_view name) override {
    return noted(ForwardingFiles::sync(name));
  }
  broker::FileResult<void> sync_directory() override {
    return noted(ForwardingFiles::sync_directory());
  }

  Use use;
  std::string last_written;

 private:
  template <class Value>
  broker::FileResult<Value> noted(broker::FileResult<Value> result) {
    use.failed |= !result;
    return result;
  }

  const BrokerService& service_;
};

}  // namespace derail::scenarios
