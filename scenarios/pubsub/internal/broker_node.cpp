#include <derail/laws/storage/disk_files.hpp>
#include <derail/model/broker/validation.hpp>
#include <derail/scenarios/pubsub/internal/broker_node.hpp>
#include <derail/scenarios/pubsub/internal/checked_broker.hpp>
#include <derail/scenarios/pubsub/internal/checked_consumer.hpp>

#include <fmt/compile.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>

namespace derail::scenarios {
namespace {

constexpr const char* unread_type = "history.archived";
/// No record of the history is longer than this.
constexpr std::uint64_t longest_old_record = 255;

broker::Event make_unread_event(int number) {
  const std::string name = fmt::format(FMT_COMPILE("old#{}"), number);
  broker::Envelope envelope = broker::valid_envelope(name, "history", name);
  envelope.type = unread_type;
  return broker::Event(envelope);
}

// The broker under test writes its own history, in memory, so that it is in that broker's format
// and takes no time. A broker that blocks even there can crash, and then goes on where it was.
void draft_history(Node& self, const BrokerService& service) {
  const BrokerHistory& history = service.history;
  broker::Settings settings = service.settings;
  std::uint64_t& segment_bytes = settings.journal.segment_bytes;
  if (const auto limit = service.storage.size_limit) {
    segment_bytes = std::min(segment_bytes, *limit - longest_old_record);
  }
  if (history.segments > 0) segment_bytes = 1;
  if (!service.catalog->status_of(unread_type)) {
    static_cast<void>(service.catalog->register_type({.type = unread_type}));
  }
  CheckedBroker writer(self, service, settings, service.draft->files, nullptr);
  writer.leave_out_notes();
  while (service.draft->events < history.events()) {
    const int number = service.draft->events++;
    const auto published = writer.publish(number < history.segments
                                              ? make_unread_event(number)
                                              : service.backlog_event(number - history.segments));
    if (published) service.draft->last = published->cursor;
  }
}

class BrokerNode final : public brokering::BrokerHost {
 public:
  BrokerNode(Node& self, const BrokerService& service)
      : BrokerHost(service.tasks, service.prune_gap), self_(self), service_(service) {
    const BrokerStorage& storage = service.storage;
    if (storage.volume) {
      files_ = std::make_unique<StoredFiles>(self, *storage.volume);
    } else {
      files_ = std::make_unique<laws::DiskFiles>(*storage.disk);
    }
    if (storage.witness) witness_.emplace(*storage.witness);
  }

  broker::Broker& open() override {
    if (broker_) throw std::logic_error("a server opens its broker once in each life");
    if (service_.history.events() > 0 && !service_.draft->is_installed) install_history();
    return broker_.emplace(self_, service_, service_.settings, *files_,
                           witness_ ? &*witness_ : nullptr);
  }

  brokering::Consumer& consumer_of(Address client) override {
    if (const auto known = consumers_.find(client); known != consumers_.end()) return known->second;
    const auto site = std::ranges::find(*service_.consumers, client, &ConsumerSite::client);
    if (!broker_ || site == service_.consumers->end()) {
      throw std::logic_error(
          fmt::format("{} has no consumer, or the broker is not open", self_.name_of(client)));
    }
    return consumers_.try_emplace(client, self_, service_, *site, *broker_).first->second;
  }

 private:
  void install_history() {
    draft_history(self_, service_);
    const broker::Extent extent{service_.history.start, service_.draft->last};
    if (witness_ && !witness_->raise(extent)) self_.restart(10ms);
    HistoryDraft& draft = *service_.draft;
    self_.landmark("has a journal of {} events through {}, in {} files", draft.events,
                   draft.last.value, draft.files.contents().size());
    if (service_.storage.volume) {
      service_.storage.volume->peek().files = std::move(draft.files);
    } else {
      for (const auto& [name, bytes] : draft.files.contents())
        service_.storage.disk->put(name, bytes);
    }
    draft.is_installed = true;
  }

  Node& self_;
  const BrokerService& service_;
  std::unique_ptr<broker::Files> files_;
  std::optional<StoredWitness> witness_;
  std::optional<CheckedBroker> broker_;
  std::map<Address, CheckedConsumer> consumers_;
};

}  // namespace

void run_broker_node(Node& self, const BrokerService* service) {
  BrokerNode host(self, *service);
  service->serve(self, host);
}

}  // namespace derail::scenarios
