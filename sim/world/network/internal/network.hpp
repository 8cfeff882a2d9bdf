#pragma once

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/world/network/internal/routes.hpp>
#include <derail/sim/world/nodes/internal/by_message_and_node.hpp>
#include <derail/sim/world/nodes/internal/process.hpp>
#include <derail/sim/world/settings/internal/rules.hpp>

#include <optional>
#include <span>
#include <vector>

namespace derail::detail {

/// The multiples of a run's tick within a span of latencies.
class LatencyGrid {
 public:
  LatencyGrid() = default;
  LatencyGrid(Span span, Duration tick);

  [[nodiscard]] Duration usual(std::uint64_t bits) const {
    return first_ + static_cast<std::int64_t>(scale_below(bits, count_)) * tick_;
  }
  /// From just past the usual to hundreds of times that.
  [[nodiscard]] Duration long_tail(Dice& dice) const;

 private:
  Duration first_{}, tick_{}, most_{};
  std::uint64_t count_ = 1;
};

/// Carries messages between nodes, and loses, copies, delays and blocks them.
class Network {
 public:
  enum class Block { cut, clog };

  explicit Network(Simulation& simulation) : sim_(simulation) {}
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  /// Once all nodes and rules are known.
  void open();
  [[nodiscard]] Routes& routes() { return *routes_; }

  /// `event` has its kind and payload.
  void send(Process& from, Address to, Event* event);

  /// Whether every message that is due must go through admit().
  [[nodiscard]] bool watchful() const { return watchful_; }
  /// True if a message that is due reaches its node now. Otherwise it is held or lost here.
  bool admit(Event* event);

  /// Adds (+1) or lifts (-1) a block on every link from one group to the other.
  void change(Block block, std::span<const Address> from, std::span<const Address> to, int delta);

 private:
  /// What a node has sent under one message name.
  struct Lane {
    std::uint64_t key = 0;
    std::uint64_t fault_threshold = 0;  ///< Out of 2^32.
    std::uint32_t* sent = nullptr;      ///< By receiver. Null until the lane is opened.
  };

  struct Fate {
    Duration latency{};
    bool dropped = false;
    std::optional<Duration> copy_latency;
  };

  /// For the first message of its name from this node, which it then sends.
  void open_lane(Process& from, Address to, Event* message);
  void send_plainly(Event* event, Duration latency);
  void send_far(Event* event, const Lane& lane, std::uint64_t bits);
  void send_carefully(Event* event, const Lane& lane);
  Fate roll_fate(const Event& event, const Lane& lane, std::int64_t hops);
  Fate decide_fate(const Event& event, const Fate& rolled, std::int64_t hops);
  void launch(Event* event, Duration latency, std::int64_t hops);
  void lose(Event* event, const Process& where, Loss why);
  [[nodiscard]] std::int64_t hops(const Event& event);
  [[nodiscard]] bool blocked(Block block, const Event& event);
  [[nodiscard]] Rate rate(Fault fault, const MessageKind& kind) const;
  void review_paths();

  Simulation& sim_;
  bool careful_ = false;  // Sending needs more than a usual latency.
  bool watchful_ = false;
  LatencyGrid grid_;
  ByMessageAndNode<Lane> lanes_;
  std::optional<Routes> routes_;
  struct Blocks {
    std::vector<std::uint16_t> by_link;
    std::int64_t total = 0;
  };
  std::array<Blocks, 2> blocks_;
  EventList clogged_;
};

}  // namespace derail::detail
