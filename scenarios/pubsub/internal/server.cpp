#include <derail/laws/storage/disk_files.hpp>
#include <derail/scenarios/pubsub/internal/server.hpp>
#include <derail/sim/world/nodes/sync.hpp>

#include <algorithm>
#include <deque>
#include <variant>

namespace derail::scenarios::brokering {
namespace {

using ReceiptAnswer = Receipt::Answer;

ReceiptAnswer answer_for(const broker::Outcome<broker::Published>& published) {
  if (published) return ReceiptAnswer::accepted;
  const bool may_pass = published.error().kind == broker::ErrorKind::journal_write ||
                        published.error().kind == broker::ErrorKind::journal_write_timeout;
  return may_pass ? ReceiptAnswer::try_again : ReceiptAnswer::rejected;
}

}  // namespace

/// Requests that wait their turn. A sender's next of a kind replaces its last, or else the retries
/// of many clients would pile up faster than a busy broker can answer them.
class BrokerServer::Inbox {
 public:
  using Request = Received<std::variant<Publish, Fetch, Prune>>;

  Inbox(Node& self, Duration prune_gap) : arrived_(self) {
    self.on<Publish>([this](Publish publish, Address from) { add({std::move(publish), from}); });
    self.on<Fetch>([this](Fetch fetch, Address from) { add({fetch, from}); });
    self.on_operation("prune", prune_gap, [this, &self](int) { add({Prune{}, self.address()}); });
  }

  /// Blocks.
  Request next() {
    while (waiting_.empty()) arrived_.wait();
    Request request = std::move(waiting_.front());
    waiting_.pop_front();
    return request;
  }

 private:
  void add(Request request) {
    const auto earlier = std::ranges::find_if(waiting_, [&](const Request& other) {
      return other.from == request.from && other.message.index() == request.message.index();
    });
    if (earlier == waiting_.end()) {
      waiting_.push_back(std::move(request));
    } else {
      *earlier = std::move(request);
    }
    arrived_.notify();
  }

  std::deque<Request> waiting_;
  Signal arrived_;
};

void BrokerServer::run(Node& self, const BrokerService* service) {
  Inbox inbox(self, service->prune_gap);
  std::unique_ptr<broker::Files> files;
  if (service->volume) {
    files = std::make_unique<StoredFiles>(self, *service->volume);
  } else {
    files = std::make_unique<laws::DiskFiles>(self.disk());
  }
  // Only this task uses the broker, so it needs no lock.
  BrokerServer server(self, *service, *files);
  for (;;) {
    const Inbox::Request request = inbox.next();
    std::visit([&](const auto& message) { server.handle(message, request.from); }, request.message);
  }
}

void BrokerServer::handle(const Publish& request, Address from) {
  const auto published = broker_.publish(request.event);
  self_.send(from, Receipt{request.number, answer_for(published)});
  if (!published || published->duplicate) return;
  for (auto& [subscriber, session] : sessions_) {
    if (session.waiting && session.waiting->filter->type == request.event.type()) {
      answer(session, subscriber);
    }
  }
}

void BrokerServer::handle(const Fetch& request, Address from) {
  auto known = sessions_.find(from);
  // A poll never gives an event twice. So if a reply was lost, or the subscriber went back to a
  // saved cursor, only a new subscription can serve it.
  if (known != sessions_.end() && known->second.subscription.cursor != request.after) {
    broker_.cancel(known->second.subscription.id);
    sessions_.erase(known);
    known = sessions_.end();
  }
  if (known == sessions_.end()) {
    auto made = broker_.subscribe(std::string(self_.name_of(from)), *request.filter, request.after);
    if (!made) return report(made.error(), request, from);
    known = sessions_.emplace(from, Session{std::move(*made)}).first;
  }
  known->second.waiting = request;
  answer(known->second, from);
}

void BrokerServer::answer(Session& session, Address to) {
  const Fetch request = *std::exchange(session.waiting, std::nullopt);
  if (self_.rarely("shed a fetch")) return;
  auto batch = broker_.poll(session.subscription.id, request.max_events);
  if (!batch) return report(batch.error(), request, to);
  if (batch->events.empty() && batch->cursor == request.after) {
    session.waiting = request;
    return;
  }
  session.subscription.cursor = batch->cursor;
  self_.send(to, Fetched{request.after, std::move(*batch)});
}

// After any other error, the subscriber's next try may fare better.
void BrokerServer::report(const broker::Error& error, const Fetch& request, Address to) {
  if (error.kind != broker::ErrorKind::cursor_expired) return;
  self_.send(to, Fetched{.after = request.after, .batch = {error.oldest}, .expired = true});
}

}  // namespace derail::scenarios::brokering
