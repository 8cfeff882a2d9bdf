#pragma once

#include <derail/model/gate/producer.hpp>
#include <derail/scenarios/broadcast/context.hpp>
#include <derail/scenarios/broadcast/outbox_file.hpp>
#include <derail/scenarios/broadcast/resender.hpp>
#include <derail/scenarios/broadcast/saved_state.hpp>
#include <derail/sim/sim.hpp>

#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace derail::scenarios {

/// Produces events, sends them to every peer, and delivers what its backlog releases. It
/// acknowledges only what it has saved, and sends only what it has saved. Derive from it to change
/// one step.
class Station {
 public:
  Station(Node& self, const StationContext* context, Store<SavedState> store);
  virtual ~Station() = default;

  /// Restores the station and begins to serve. It is called once, just after the constructor.
  void start();

 protected:
  /// Takes up what the store held.
  virtual void restore(const SavedState& saved);
  virtual void produce();
  /// Offers a message's events to the backlog, and adds those that it takes to the intake.
  virtual void take(Postings postings);
  virtual void deliver_released();
  virtual void adopt(gate::EpochAddress address);
  /// Returns once the store has the save. The station restarts if it cannot be sure of that.
  virtual void write(Save save);
  /// Tells a peer what is saved.
  virtual void acknowledge(Address peer);

  Backlog::Answer offer(const Posting& posting);
  /// Makes the write, with retries. Gives false if the store refuses it as too large.
  [[nodiscard]] bool try_write(const Save& save);
  /// Saves now, and then acknowledges.
  void save(const Posting* produced);
  /// Saves soon, and then acknowledges to `sender`.
  void schedule_save(Address sender);

  // The laws see what is done through these.
  void deliver(const Posting& posting);
  void send(Address to, const broadcasting::Ack& ack);

  Node& self_;
  const StationContext& context_;
  const Store<SavedState> store_;
  const gate::StationId id_;
  std::unique_ptr<Backlog> backlog_;
  gate::Producer producer_;
  Intake intake_;
  std::optional<gate::EpochAddress> epoch_;
  const Outbox* outbox_ = nullptr;
  std::size_t deliveries_ = 0;

 private:
  void load_outbox(std::uint64_t last);
  void received(Postings postings, Address from);
  void declare_epoch();
  [[nodiscard]] Checkpoint checkpoint() const;
  [[nodiscard]] std::uint64_t reading() const;

  std::span<const Address> others_;
  std::shared_ptr<Resender> resender_;
  /// These two are null unless the outbox is on the disk.
  std::shared_ptr<OutboxFile> file_;
  Outbox* filed_ = nullptr;
  std::uint64_t saves_ = 0;
  std::optional<gate::EpochAddress> saved_epoch_;
  std::vector<const Posting*> unlogged_;
  std::vector<bool> owed_ack_;
  bool save_scheduled_ = false;
};

}  // namespace derail::scenarios
