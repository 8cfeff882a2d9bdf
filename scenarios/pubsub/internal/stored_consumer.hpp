#pragma once

#include <derail/scenarios/pubsub/consumer.hpp>

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace derail::scenarios {

/// The contents of a store that holds a consumer.
struct ConsumerRecord {
  /// Orders the writes of all lives of the broker's node, however late they land.
  struct Stamp {
    int life = 0;
    std::uint64_t save = 0;

    auto operator<=>(const Stamp&) const = default;
    [[nodiscard]] std::string describe() const { return fmt::format("stamp {}.{}", life, save); }
  };

  Stamp latest;
  std::optional<brokering::ConsumerState> state;
};

/// A consumer's store, for one life of the broker's node.
class StoredConsumer final : public brokering::ConsumerStore {
 public:
  StoredConsumer(Node& self, Store<ConsumerRecord> store)
      : store_(store), stamp_{.life = self.restarts()} {}

  // Loading is a write, as it shuts out the saves of earlier lives that are still on their way.
  StoreResult<std::optional<brokering::ConsumerState>> load() override {
    const auto fence_and_read = [](ConsumerRecord& record, ConsumerRecord::Stamp stamp) {
      record.latest = std::max(record.latest, stamp);
      return record.state;
    };
    return store_.write("load", fence_and_read, stamp_);
  }

  bool save(const brokering::ConsumerState& state) override {
    const auto replace = [](ConsumerRecord& record, ConsumerRecord::Stamp stamp,
                            brokering::ConsumerState& saved) {
      if (stamp > record.latest) record = {stamp, std::move(saved)};
    };
    ++stamp_.save;
    return store_.write("save", replace, stamp_, state).has_value();
  }

 private:
  Store<ConsumerRecord> store_;
  ConsumerRecord::Stamp stamp_;
};

}  // namespace derail::scenarios
