#pragma once

#include <derail/sim/world/faults/internal/outages.hpp>
#include <derail/sim/world/network/internal/routes.hpp>
#include <derail/sim/world/nodes/internal/by_message_and_node.hpp>
#include <derail/sim/world/settings/internal/rules.hpp>

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace derail::detail {

/// Carries messages between nodes, and loses, copies, delays and blocks them.
class Network {
 public:
  enum class Block { cut, clog };

  Network(RunState& run, const Roster& nodes, Scheduler& scheduler, Outages& outages)
      : run_(run), nodes_(nodes), scheduler_(scheduler), outages_(outages) {}
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  /// Decides the topology. It must be called before any send, once all nodes are known.
  void open(const Rules& rules);
  [[nodiscard]] Routes& routes() { return *routes_; }

  /// No message is lost or copied from now on.
  void heal() { latency_draw_.closed = set_of(1); }

  /// Takes over `event`, which must have its kind and payload.
  void send(Process& from, Address to, Event* event);

  /// Adds (+1) or lifts (-1) a block on every link from one group to the other.
  void change(Block block, std::span<const Address> from, std::span<const Address> to, int delta);
  /// Is called after each such change.
  std::function<void()> after_change;
  /// Tells whether such a block lies between two nodes, or on the way from one to the other.
  [[nodiscard]] bool blocked(Block block, std::size_t from, std::size_t to);
  [[nodiscard]] std::uint16_t hops(std::size_t from, std::size_t to) {
    return routes_->is_mesh() ? 1 : routes_->ways_to(to)[from].hops;
  }

  /// Must be called when a node that may have been paused resumes or crashes.
  void after_pause() { scheduler_.requeue(held_for_pauses_); }

 private:
  /// What a node has sent under one message name.
  struct Lane {
    std::uint64_t key = 0;
    std::uint32_t* sent = nullptr;  ///< A count for each receiver. Null until the lane is opened.
  };

  struct Blocks {
    std::vector<std::uint16_t> by_link;
    std::int64_t total = 0;
  };

  /// Only the first message of an ordered link is under way, so none can overtake it.
  struct OrderedLink {
    bool is_busy = false;
    EventList behind;
  };

  void open_lane(Process& from, Address to, Event* message);
  /// Traces a message that is being sent, and finds its path. It may be lost at once, to a cut.
  void depart(Event* event);
  void dispatch(Event* event);
  void suffer(Event* event, MessageFate fate);
  void launch(Event* event, Duration latency);
  /// False if a message that is due does not reach its node now. It is then held or lost here.
  bool admit(Event* event);
  /// Loses a message as it is sent, or as it arrives.
  void lose(Event* event, Loss why);
  void turn_away(Event* event, Loss why);
  void trace_arrival(const Event& message, StepKind kind, Loss why = Loss::none);
  /// Sets the message behind this one going, if links are ordered.
  void make_way(const Event& arrived);
  void set_hops(std::uint16_t hops);
  void review_screening();

  RunState& run_;
  const Roster& nodes_;
  Scheduler& scheduler_;
  Outages& outages_;
  // The draw of the message that is being sent. Most of it seldom changes, so it is kept.
  Draw latency_draw_{Kind::message_latency};
  Duration longest_usual_{};  // A message that takes longer over that path is delayed.
  Span hop_latency_{};
  bool all_depart_alike_ = false;  // There is no trace, no cut, and only one hop.
  bool strikes_receivers_ = false;
  bool orders_links_ = false;
  ByMessageAndNode<Lane> lanes_;
  std::optional<Routes> routes_;
  std::array<Blocks, 2> blocks_;
  EventList clogged_;
  std::map<std::pair<std::uint16_t, std::uint16_t>, OrderedLink> ordered_links_;
  EventList held_for_pauses_;  // Only of ordered links, which must learn what becomes of them.
};

}  // namespace derail::detail
