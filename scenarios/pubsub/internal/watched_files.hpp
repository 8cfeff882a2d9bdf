#pragma once

#include <derail/model/broker/files.hpp>
#include <derail/scenarios/pubsub/internal/ledger.hpp>
#include <derail/sim/world/kept.hpp>

namespace derail::scenarios {

/// A broker's files, which note what it does with them.
class WatchedFiles final : public broker::ForwardingFiles {
 public:
  /// Of one call of the broker.
  struct Use {
    /// Whether the call is entitled to remove events.
    bool prunes = false;
    bool failed = false, read = false, truncated = false;
  };

  WatchedFiles(Files& inner, Kept<BrokerLedger> ledger) : ForwardingFiles(inner), ledger_(ledger) {}

  broker::FileResult<std::vector<broker::FileInfo>> list() override {
    return noted(ForwardingFiles::list());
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
    last_written = name;
    return noted(ForwardingFiles::append(name, bytes));
  }
  broker::FileResult<void> truncate(std::string_view name, std::uint64_t size) override {
    use.truncated = true;
    return noted(ForwardingFiles::truncate(name, size));
  }
  broker::FileResult<void> remove(std::string_view name) override {
    if (use.prunes) ledger_->pruning(name);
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

  Kept<BrokerLedger> ledger_;
};

}  // namespace derail::scenarios
