#pragma once

#include <derail/model/gate/producer.hpp>
#include <derail/scenarios/broadcast/backlog.hpp>
#include <derail/scenarios/broadcast/intake.hpp>
#include <derail/sim/sim.hpp>

#include <deque>
#include <span>
#include <vector>

namespace derail::scenarios {

/// The truth about a run, which only the laws read.
struct GroundTruth {
  GroundTruth(std::size_t stations, laws::DeliveryPromise promise)
      : graph(stations, promise), produced(stations), epochs(stations) {}

  laws::HappensBefore graph;
  /// Every posting made. They never change, so stations and messages share them.
  std::deque<Posting> postings;
  /// By station: those that it made durable, and its epoch.
  std::vector<std::vector<const Posting*>> produced;
  std::vector<std::optional<gate::EpochAddress>> epochs;
};

/// What a station restarts from.
struct Checkpoint {
  Backlog::Snapshot backlog;
  gate::VersionVector knowledge;
  gate::HybridClock clock;
  Intake intake;
  std::optional<gate::EpochAddress> epoch;
  std::size_t deliveries = 0;

  [[nodiscard]] std::string describe() const;
};

struct SavedState {
  std::shared_ptr<const Checkpoint> checkpoint;
  std::vector<const Posting*> outbox;
  /// A gateway's deliveries, in order.
  std::vector<const Posting*> log;
  /// The number of the last save, by which a retry is known.
  std::uint64_t saves = 0;
};

/// What all stations of a run share.
struct StationContext {
  std::size_t stations;
  /// The first so many stations save a log of their deliveries, for others to read.
  std::size_t gateways;
  std::size_t capacity;
  std::size_t window;
  Duration resend_after;
  Duration event_gap;
  bool has_epochs;
  Kept<GroundTruth> truth;
  BacklogChecks backlog_checks;
  Law order, once;
  Probe resent, restarted_holding, redelivering, rival_epochs;
};

/// Produces events, sends them to every peer until each has saved them, and delivers what its
/// backlog releases. It acknowledges only what it has saved, and sends only what it has saved.
class Station {
 public:
  using Postings = std::span<const Posting* const>;

  /// An event's first sending.
  struct Event {
    const Posting* posting;
    [[nodiscard]] std::string describe() const { return to_string(posting->id); }
  };
  /// A stretch of an outbox, which only ever grows.
  struct Events {
    const std::vector<const Posting*>* outbox;
    std::size_t first, count;
    [[nodiscard]] Postings postings() const { return Postings(*outbox).subspan(first, count); }
    [[nodiscard]] std::string describe() const;
  };
  struct Epoch {
    gate::EpochAddress address;
  };
  struct Ack {
    std::uint64_t through;
    std::uint64_t generation;
    gate::StationId declarer;
    [[nodiscard]] std::string describe() const;
  };

  Station(Node& self, const StationContext* context, Store<SavedState> store);
  virtual ~Station() = default;

 protected:
  /// Offers a message's events to the backlog.
  virtual void take(Postings postings);
  Backlog::Answer offer(const Posting& posting);
  void mark_taken(const Posting& posting);

 private:
  struct Peer {
    Ack acked{};
    std::uint64_t resent_through = 0;
    bool owed_ack = false;
  };

  void restore();
  void received(Postings postings, Address from);
  void produce();
  void publish_outbox();
  void deliver_released();
  void adopt(gate::EpochAddress address);
  void declare_epoch();
  void acknowledged(const Ack& ack, Address from);
  [[nodiscard]] bool resend(Address to);
  void schedule_resend();
  void schedule_save(Address sender);
  void save(const Posting* produced);
  [[nodiscard]] std::uint64_t reading() const;

  Node& self_;
  const StationContext& context_;
  Store<SavedState> store_;
  gate::StationId id_;
  std::unique_ptr<Backlog> backlog_;
  gate::Producer producer_;
  std::span<const Address> others_;
  const std::vector<const Posting*>* outbox_ = nullptr;
  std::uint64_t saves_ = 0;
  std::vector<const Posting*> unlogged_;
  Intake intake_;
  std::optional<gate::EpochAddress> epoch_, saved_epoch_;
  std::vector<Peer> peers_;
  bool save_scheduled_ = false, resend_scheduled_ = false;
};

}  // namespace derail::scenarios
