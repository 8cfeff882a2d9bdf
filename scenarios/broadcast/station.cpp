#include <derail/assert.hpp>
#include <derail/scenarios/broadcast/station.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace derail::scenarios {
namespace {

using broadcasting::index_of;
using broadcasting::station_at;

constexpr Duration save_delay = 5ms;
constexpr Duration restart_delay = 10ms;

/// Repeats `attempt` until it gives true. After a few tries the station cannot know what was saved,
/// so it starts again from whatever was.
void retry_or_restart(Node& self, int tries, auto attempt) {
  while (!attempt()) {
    if (--tries == 0) self.restart(restart_delay);
  }
}

/// Makes a write of so many entries, with retries. Gives false if it is too large.
bool write_entries(Node& self, int tries, Store<SavedState> store, Label label, auto change,
                   const auto& update) {
  bool fits = true;
  retry_or_restart(self, tries, [&] {
    const auto result = store.of_size(update.entries.size()).write(label, change, update);
    fits = result || !result.error().too_large;
    return result || !fits;
  });
  return fits;
}

/// The saved state in place, as a mapped file would be: a restart copies none of the outbox.
struct Loaded {
  const SavedState* state;
  [[nodiscard]] std::string describe() const { return state->checkpoint->describe(); }
};

struct Life {
  int number;
  [[nodiscard]] std::string describe() const { return fmt::format("life {}", number + 1); }
};

}  // namespace

Station::Station(Node& self, const StationContext* context, Store<SavedState> store)
    : self_(self),
      context_(*context),
      store_(store),
      id_(station_at(self.address())),
      producer_(*gate::Producer::create(id_)),
      others_(self.peers().first(context->stations - 1)),
      owed_ack_(context->stations) {}

void Station::start() {
  const auto load = [](SavedState& state, Life life) {
    state.begin_life(life.number);
    return Loaded{&state};
  };
  StoreResult<Loaded> loaded;
  retry_or_restart(self_, context_.tries, [&] {
    loaded = store_.write("load", load, Life{self_.restarts()});
    return loaded.has_value();
  });
  restore(*loaded->state);
  if (self_.restarts() > 0) {
    self_.landmark("goes on from {} delivered and {} held", deliveries_, backlog_->size());
  }
  context_.ledger->started(id_, checkpoint(), backlog_->size());
  resender_ = context_.make_resender(self_, context_, *outbox_);

  self_.on_operation("produce", context_.event_gap, [this](int) { produce(); });
  self_.on<broadcasting::Event>(
      [this](broadcasting::Event event, Address from) { received({&event.posting, 1}, from); });
  self_.on<broadcasting::Events>([this](const broadcasting::Events& events, Address from) {
    received(events.postings(), from);
  });
  self_.on<broadcasting::Ack>([this](const broadcasting::Ack& ack, Address from) {
    context_.ledger->heard(self_.address(), from, ack);
    resender_->acknowledged(ack, from);
  });
  if (context_.has_epochs) {
    self_.on<broadcasting::Epoch>([this](const broadcasting::Epoch& epoch, Address from) {
      adopt(epoch.address);
      schedule_save(from);
    });
    self_.on_operation("declare an epoch", context_.event_gap * 8,
                       [this](int) { declare_epoch(); });
    if (id_ == context_.first_epoch.station && !epoch_) adopt(context_.first_epoch);
  }
  deliver_released();
  resender_->saved(saved_epoch_);
}

void Station::restore(const SavedState& saved) {
  const Checkpoint& checkpoint = *saved.checkpoint;
  backlog_ = checkpoint.progress(saved.held);
  producer_ = *gate::Producer::create(id_, checkpoint.knowledge, checkpoint.clock);
  intake_ = checkpoint.intake;
  epoch_ = saved_epoch_ = checkpoint.epoch;
  deliveries_ = checkpoint.deliveries;
  saves_ = saved.saves;
  if (saved.outbox) {
    outbox_ = &*saved.outbox;
  } else {
    load_outbox(checkpoint.knowledge[id_]);
  }
}

void Station::load_outbox(std::uint64_t last) {
  file_ = context_.make_outbox_file(self_.disk(), id_, context_.stations);
  std::optional<std::vector<Posting>> postings;
  retry_or_restart(self_, context_.tries, [&] {
    postings = file_->load(last - context_.earlier_events);
    return postings.has_value();
  });
  if (self_.restarts() > 0) {
    self_.landmark("finds {} of the {} events that it has produced in its outbox", postings->size(),
                   last - context_.earlier_events);
  }
  SharedEvents& shared = *context_.shared;
  outbox_ = filed_ = &shared.outboxes.emplace_back(Outbox{.pruned = context_.earlier_events});
  for (Posting& posting : *postings) {
    filed_->events.push_back(&shared.postings.emplace_back(std::move(posting)));
  }
}

// Producing and delivering.

std::uint64_t Station::reading() const { return self_.clock().time_since_epoch() / 1ms; }

// An event exists once it is saved. If a crash comes before it is sent, the resender sends it.
void Station::produce() {
  auto event = *producer_.produce(reading(), 0, nullptr);
  const Posting& posting =
      context_.shared->postings.emplace_back(Posting{{id_, outbox_->last() + 1},
                                                     event.stamp,
                                                     std::move(event.dep),
                                                     epoch_.value_or(context_.first_epoch)});
  backlog_->offer(posting, std::numeric_limits<std::size_t>::max());
  if (file_) {
    retry_or_restart(self_, context_.tries,
                     [&] { return file_->write(filed_->events.size(), posting); });
    filed_->events.push_back(&posting);
  }
  save(&posting);
  self_.note("produces {}#{}, stamped {}, knowing {}", index_of(id_) + 1, posting.id.number,
             posting.stamp, posting.knowledge);
  self_.send(others_, broadcasting::Event{&posting});
  deliver_released();
  resender_->saved(saved_epoch_);
}

void Station::received(Postings postings, Address from) {
  take(postings);
  context_.ledger->received(id_, postings, intake_, *backlog_);
  // A busy station lets several events become deliverable before it picks one.
  if (!self_.rarely("be busy")) deliver_released();
  schedule_save(from);
}

void Station::take(Postings postings) {
  for (const Posting* posting : postings) {
    if (offer(*posting) != Backlog::Answer::refused) intake_.add(posting->id);
  }
}

Backlog::Answer Station::offer(const Posting& posting) {
  const Backlog::Answer answer = backlog_->offer(posting, context_.capacity);
  if (answer == Backlog::Answer::refused) {
    self_.note("has no room for {}#{} in a backlog of {}", index_of(posting.id.sender) + 1,
               posting.id.number, context_.capacity);
  } else if (answer == Backlog::Answer::stale) {
    self_.note("drops {}#{} as stale", index_of(posting.id.sender) + 1, posting.id.number);
  }
  return answer;
}

void Station::deliver_released() {
  while (const Posting* posting = backlog_->release()) deliver(*posting);
  if (!unlogged_.empty()) schedule_save(self_.address());
}

void Station::deliver(const Posting& posting) {
  self_.note("delivers {}#{}", index_of(posting.id.sender) + 1, posting.id.number);
  context_.ledger->delivered(id_, posting.id);
  ++deliveries_;
  producer_.observe(reading(), posting.stamp, posting.knowledge);
  if (index_of(id_) < context_.gateways) unlogged_.push_back(&posting);
}

// Epochs.

void Station::adopt(gate::EpochAddress address) {
  if (epoch_ == address) return;
  const auto adopted = backlog_->adopt(address);
  if (adopted) {
    self_.landmark("adopts generation {} of s{}", address.generation,
                   index_of(address.station) + 1);
    epoch_ = address;
    context_.ledger->adopted(id_, address);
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
  const std::uint64_t generation = epoch_.value_or(context_.first_epoch).generation + 1;
  adopt({generation, id_, generation});
}

// Saving and acknowledging.

void Station::schedule_save(Address sender) {
  owed_ack_[sender.index()] = sender != self_.address();
  if (std::exchange(save_scheduled_, true)) return;
  self_.after("save", save_delay, [this] {
    deliver_released();
    save_scheduled_ = false;
    save(nullptr);
  });
}

Checkpoint Station::checkpoint() const {
  return {backlog_->progress(), producer_.knowledge(), producer_.clock(), intake_, epoch_,
          deliveries_};
}

void Station::save(const Posting* produced) {
  Save update{.id = {self_.restarts(), ++saves_},
              .checkpoint = std::make_shared<const Checkpoint>(checkpoint()),
              .produced = produced,
              .entries = backlog_->held()};
  update.held = update.entries.size();
  update.entries.insert(update.entries.end(), unlogged_.begin(), unlogged_.end());
  unlogged_.clear();
  write(std::move(update));
  if (std::exchange(saved_epoch_, epoch_) != epoch_) resender_->saved(saved_epoch_);
  for (const Address peer : others_) {
    if (!owed_ack_[peer.index()]) continue;
    owed_ack_[peer.index()] = false;
    acknowledge(peer);
  }
}

// The store does not say how much it takes, so the pieces are halved until they fit.
void Station::write(Save save) {
  if (try_write(save)) return;
  context_.saved_in_pieces.reach();
  const std::vector<const Posting*> entries = std::exchange(save.entries, {});
  for (std::size_t size = (entries.size() + 1) / 2; save.sent_ahead < entries.size();) {
    size = std::min(size, entries.size() - save.sent_ahead);
    const Postings next = Postings(entries).subspan(save.sent_ahead, size);
    const SavePiece piece{save.id, save.sent_ahead, {next.begin(), next.end()}};
    if (write_entries(self_, context_.tries, store_, "save piece", &SavedState::write_piece,
                      piece)) {
      save.sent_ahead += size;
    } else {
      DERAIL_ASSERT(size > 1);
      size /= 2;
    }
  }
  const bool fits = try_write(save);
  DERAIL_ASSERT(fits);
}

bool Station::try_write(const Save& save) {
  return write_entries(self_, context_.tries, store_, "save", &SavedState::write, save);
}

void Station::acknowledge(Address peer) {
  const gate::EpochAddress epoch = epoch_.value_or(gate::EpochAddress{0});
  send(peer, {intake_.through(station_at(peer)), epoch.generation, epoch.station});
}

void Station::send(Address to, const broadcasting::Ack& ack) {
  self_.send(to, ack);
  context_.ledger->sent(self_.address(), to, ack);
}

}  // namespace derail::scenarios
