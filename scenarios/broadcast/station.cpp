#include <derail/scenarios/broadcast/station.hpp>

#include <algorithm>
#include <limits>

namespace derail::scenarios {
namespace {

constexpr Duration save_delay = 5ms;
constexpr Duration restart_delay = 10ms;
constexpr gate::EpochAddress first_epoch{1, gate::StationId{1}, 1};

std::size_t index_of(gate::StationId station) { return static_cast<std::size_t>(station) - 1; }
gate::StationId station_at(Address node) { return static_cast<gate::StationId>(node.index() + 1); }

/// Tries a store call several times. After that the station cannot know what was saved, so it
/// starts again from whatever was.
auto retry_or_restart(Node& self, auto call) {
  constexpr int most_tries = 8;
  for (int tries = 0; tries < most_tries; ++tries) {
    if (auto result = call()) return result;
  }
  self.restart(restart_delay);
}

/// The saved state in place, as a mapped file would be: a restart copies none of the outbox.
struct Loaded {
  const SavedState* state;
  [[nodiscard]] std::string describe() const { return state->checkpoint->describe(); }
};

struct Save {
  std::uint64_t number;
  std::shared_ptr<const Checkpoint> checkpoint;
  const Posting* produced;
  std::vector<const Posting*> delivered;

  [[nodiscard]] std::string describe() const {
    return checkpoint->describe() + (produced != nullptr ? ", " + to_string(produced->id) : "");
  }
};

}  // namespace

std::string Checkpoint::describe() const { return fmt::format("{} delivered", deliveries); }

std::string Station::Events::describe() const {
  std::string text;
  for (const Posting* posting : postings())
    (text += text.empty() ? "" : " ") += to_string(posting->id);
  return text;
}

std::string Station::Ack::describe() const {
  return fmt::format("through {}{}", through,
                     generation == 0 ? "" : fmt::format(", generation {}", generation));
}

Station::Station(Node& self, const StationContext* context, Store<SavedState> store)
    : self_(self),
      context_(*context),
      store_(store),
      id_(station_at(self.address())),
      producer_(*gate::Producer::create(id_)),
      others_(self.peers().first(context->stations - 1)),
      peers_(context->stations) {
  restore();
  self.on_operation("produce", context->event_gap, [this](int) { produce(); });
  self.on<Event>([this](Event event, Address from) { received({&event.posting, 1}, from); });
  self.on<Events>(
      [this](const Events& events, Address from) { received(events.postings(), from); });
  self.on<Ack>([this](const Ack& ack, Address from) { acknowledged(ack, from); });
  if (context->has_epochs) {
    self.on<Epoch>([this](const Epoch& epoch, Address from) {
      adopt(epoch.address);
      schedule_save(from);
    });
    self.on_operation("declare an epoch", context->event_gap * 8, [this](int) { declare_epoch(); });
    if (id_ == first_epoch.station && !epoch_) adopt(first_epoch);
  }
  publish_outbox();
}

void Station::restore() {
  const auto load = [](const SavedState& state) { return Loaded{&state}; };
  const SavedState& saved =
      *retry_or_restart(self_, [&] { return store_.read("load", load); })->state;
  const Checkpoint& checkpoint = *saved.checkpoint;
  backlog_ = checkpoint.backlog();
  producer_ = *gate::Producer::create(id_, checkpoint.knowledge, checkpoint.clock);
  outbox_ = &saved.outbox;
  saves_ = saved.saves;
  intake_ = checkpoint.intake;
  epoch_ = saved_epoch_ = checkpoint.epoch;

  GroundTruth& truth = *context_.truth;
  context_.restarted_holding.reach_if(backlog_->size() > 0);
  context_.redelivering.reach_if(checkpoint.deliveries < truth.graph.delivery_count(id_));
  truth.graph.rewind(id_, checkpoint.deliveries);
  truth.epochs[index_of(id_)] = epoch_;
}

std::uint64_t Station::reading() const { return self_.clock().time_since_epoch() / 1ms; }

void Station::produce() {
  auto event = *producer_.produce(reading(), 0, nullptr);
  const Posting& posting = context_.truth->postings.emplace_back(Posting{
      {id_, outbox_->size() + 1}, event.stamp, std::move(event.dep), epoch_.value_or(first_epoch)});
  backlog_->offer(posting, std::numeric_limits<std::size_t>::max());
  save(&posting);
  publish_outbox();
}

// An event exists once it is saved, so after a crash this may have one to catch up on.
void Station::publish_outbox() {
  GroundTruth& truth = *context_.truth;
  for (auto& known = truth.produced[index_of(id_)]; known.size() < outbox_->size();) {
    known.push_back((*outbox_)[known.size()]);
    truth.graph.produced(id_);
    self_.note("produces {}#{}", index_of(id_) + 1, known.size());
    self_.send(others_, Event{known.back()});
  }
  deliver_released();
  schedule_resend();
}

void Station::received(Postings postings, Address from) {
  take(postings);
  // A busy station lets several events become deliverable before it picks one.
  if (!self_.rarely("be busy")) deliver_released();
  schedule_save(from);
}

void Station::take(Postings postings) {
  for (const Posting* posting : postings) {
    if (offer(*posting) != Backlog::Answer::refused) mark_taken(*posting);
  }
}

Backlog::Answer Station::offer(const Posting& posting) {
  const Backlog::Answer answer = backlog_->offer(posting, context_.capacity);
  if (answer == Backlog::Answer::refused) {
    self_.note("has no room for {}#{}", index_of(posting.id.sender) + 1, posting.id.number);
  }
  return answer;
}

void Station::mark_taken(const Posting& posting) { intake_.add(posting.id); }

void Station::deliver_released() {
  while (const Posting* posting = backlog_->release()) {
    self_.note("delivers {}#{}", index_of(posting->id.sender) + 1, posting->id.number);
    laws::HappensBefore& graph = context_.truth->graph;
    if (const Verdict verdict = graph.delivered(id_, posting->id); !verdict.holds()) {
      (graph.has_delivered(id_, posting->id) ? context_.once : context_.order).check(verdict);
    }
    producer_.observe(reading(), posting->stamp, posting->knowledge);
    if (index_of(id_) < context_.gateways) unlogged_.push_back(posting);
  }
  if (!unlogged_.empty()) schedule_save(self_.address());
}

void Station::adopt(gate::EpochAddress address) {
  if (epoch_ == address) return;
  const auto adopted = backlog_->adopt(address);
  if (adopted) {
    self_.note("adopts generation {} of station {}", address.generation,
               index_of(address.station) + 1);
    context_.truth->epochs[index_of(id_)] = epoch_ = address;
    schedule_save(self_.address());
    deliver_released();
  } else if (address.generation == epoch_->generation) {
    // Of two rivals, the one with the lower number moves on, and all follow.
    context_.rival_epochs.reach();
    if (epoch_->station == id_ && id_ < address.station) declare_epoch();
  }
}

// The declaration is named by its generation alone, so one that a crash undid is made alike again.
void Station::declare_epoch() {
  const std::uint64_t generation = epoch_.value_or(first_epoch).generation + 1;
  adopt({generation, id_, generation});
}

void Station::schedule_save(Address sender) {
  peers_[sender.index()].owed_ack = sender != self_.address();
  if (std::exchange(save_scheduled_, true)) return;
  self_.after("save", save_delay, [this] {
    deliver_released();
    save_scheduled_ = false;
    save(nullptr);
  });
}

void Station::save(const Posting* produced) {
  auto checkpoint = std::make_shared<const Checkpoint>(backlog_->snapshot(), producer_.knowledge(),
                                                       producer_.clock(), intake_, epoch_,
                                                       context_.truth->graph.delivery_count(id_));
  const auto write = [](SavedState& state, const Save& update) {
    if (std::exchange(state.saves, update.number) == update.number) return;
    state.checkpoint = update.checkpoint;
    if (update.produced != nullptr) state.outbox.push_back(update.produced);
    state.log.insert(state.log.end(), update.delivered.begin(), update.delivered.end());
  };
  const Save update{++saves_, std::move(checkpoint), produced, std::exchange(unlogged_, {})};
  retry_or_restart(self_, [&] { return store_.write("save", write, update); });
  if (std::exchange(saved_epoch_, epoch_) != epoch_) schedule_resend();

  const gate::EpochAddress epoch = epoch_.value_or(gate::EpochAddress{0});
  for (const Address peer : others_) {
    if (!std::exchange(peers_[peer.index()].owed_ack, false)) continue;
    self_.send(peer, Ack{intake_.through(station_at(peer)), epoch.generation, epoch.station});
  }
}

void Station::acknowledged(const Ack& ack, Address from) {
  Peer& peer = peers_[from.index()];
  peer.acked.through = std::max(peer.acked.through, ack.through);
  if (ack.generation > peer.acked.generation) {
    peer.acked.generation = ack.generation;
    peer.acked.declarer = ack.declarer;
  }
  // A peer that is catching up gets its next window at once.
  if (peer.resent_through != 0 && peer.acked.through >= peer.resent_through) {
    peer.resent_through = 0;
    static_cast<void>(resend(from));
  }
}

// False if the peer lacks nothing.
bool Station::resend(Address to) {
  Peer& peer = peers_[to.index()];
  const bool lacks_epoch = saved_epoch_ && peer.acked.generation <= saved_epoch_->generation &&
                           (peer.acked.generation < saved_epoch_->generation ||
                            peer.acked.declarer != saved_epoch_->station);
  if (lacks_epoch) self_.send(to, Epoch{*saved_epoch_});
  if (peer.acked.through == outbox_->size()) return lacks_epoch;

  peer.resent_through = std::min(outbox_->size(), peer.acked.through + context_.window);
  context_.resent.reach();
  self_.send(to, Events{outbox_, peer.acked.through, peer.resent_through - peer.acked.through});
  return true;
}

void Station::schedule_resend() {
  if (std::exchange(resend_scheduled_, true)) return;
  self_.after("resend", context_.resend_after, [this] {
    resend_scheduled_ = false;
    bool unfinished = false;
    for (const Address peer : others_) unfinished |= resend(peer);
    if (unfinished) schedule_resend();
  });
}

}  // namespace derail::scenarios
