#pragma once

#include <derail/laws/cursor/needless_work.hpp>
#include <derail/scenarios/pubsub/internal/broker_service.hpp>

#include <boost/container/small_vector.hpp>

#include <cstdint>
#include <string>

namespace derail::scenarios {

/// A broker's files, witness and clock, which note what it does with them and tell the ledgers.
/// Nothing says which of several overlapping calls did a thing, so each is taken to have done it.
class WatchedStorage final : public broker::ForwardingFiles, public broker::Witness {
 public:
  /// One call of the broker, for as long as it is under way.
  class Call {
   public:
    enum class Kind { publish, prune, other };

    Call(WatchedStorage& storage, Kind its_kind);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

    const Kind kind;
    const laws::RefusalCauses::Request request;
    /// Another publish was under way during this one.
    bool overlapped = false;
    bool read = false, truncated = false, created = false;
    /// A write was refused for its size, and a new file would not have helped.
    bool oversized = false;
    /// It is the file of the call's last append or, if the call was overlapped, of the first that
    /// may be its own. It is null if that file has been removed.
    SegmentLedger::Segment* segment = nullptr;
    /// A prune removed a file that may have held the event of this publish.
    bool was_pruned = false;
    /// It added so much to that file, unless it was overlapped.
    std::uint64_t bytes = 0;
    /// All readings of the clock lay between these.
    broker::Instant earliest = broker::Instant::max(), latest = broker::Instant::min();

   private:
    WatchedStorage& storage_;
  };

  /// The witness may be null.
  WatchedStorage(Node& self, const BrokerService& service, Files& files, Witness* witness)
      : ForwardingFiles(files), self_(self), service_(service), witness_(witness) {}

  broker::Instant now();

  broker::FileResult<std::vector<broker::FileInfo>> list() override;
  broker::FileResult<std::string> read(std::string_view name, std::uint64_t offset,
                                       std::size_t size) override;
  broker::FileResult<void> create(std::string_view name) override;
  broker::FileResult<void> append(std::string_view name, std::string_view bytes) override;
  broker::FileResult<void> rewrite(std::string_view name, std::uint64_t offset,
                                   std::string_view bytes) override;
  broker::FileResult<void> truncate(std::string_view name, std::uint64_t size) override;
  broker::FileResult<void> remove(std::string_view name) override;
  broker::FileResult<void> sync(std::string_view name) override;
  broker::FileResult<void> sync_directory() override;

  broker::FileResult<broker::Extent> load() override;
  broker::FileResult<void> raise(broker::Extent extent) override;

  /// Each failure of the files or the witness is a cause.
  [[nodiscard]] const laws::RefusalCauses& causes() const { return causes_; }
  [[nodiscard]] std::size_t publishes_under_way() const;

 private:
  template <class Value>
  broker::FileResult<Value> noted(broker::FileResult<Value> result);
  void mark_calls(bool Call::* flag);
  /// Gives the latest reading of the clock by a call that may remove events, if one is under way.
  [[nodiscard]] std::optional<broker::Instant> pruning_at() const;

  Node& self_;
  const BrokerService& service_;
  Witness* witness_;
  laws::RefusalCauses causes_{"the broker", "a file call fails"};
  boost::container::small_vector<Call*, 4> calls_;
};

}  // namespace derail::scenarios
