#include <derail/scenarios/pubsub/server.hpp>
#include <derail/sim/world/nodes/sync.hpp>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <variant>

namespace derail::scenarios::brokering {
namespace {

struct Prune {};

/// Requests that wait their turn. A sender's next of a kind replaces its last, or else the retries
/// of many clients would pile up faster than a busy broker can answer them.
class Inbox {
 public:
  using Request = Received<std::variant<Publish, Fetch, Pull, Acknowledge, Seek, Prune>>;

  Inbox(Node& self, Duration prune_gap) : arrived_(self) {
    take<Publish, Fetch, Pull, Acknowledge, Seek>(self);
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
  template <class... Messages>
  void take(Node& self) {
    (self.on<Messages>([this](Messages message, Address from) { add({std::move(message), from}); }),
     ...);
  }

  void add(Request request) {
    const auto earlier = std::ranges::find_if(waiting_, [&](const Request& other) {
      return other.from == request.from && other.message.index() == request.message.index();
    });
    if (earlier == waiting_.end()) {
      waiting_.push_back(std::move(request));
    } else {
      *earlier = std::move(request);
    }
    arrived_.notify_one();
  }

  std::deque<Request> waiting_;
  Signal arrived_;
};

Receipt::Answer answer_for(const broker::Outcome<broker::Published>& published) {
  if (published) return Receipt::Answer::accepted;
  const broker::Error& error = published.error();
  const bool may_pass = error.kind == broker::ErrorKind::journal_write_timeout ||
                        (error.kind == broker::ErrorKind::journal_write && !error.too_large);
  return may_pass ? Receipt::Answer::try_again : Receipt::Answer::rejected;
}

/// Its tasks overlap in the broker, but take turns with what belongs to one client. A request that
/// meets an error gets no answer, and the client's next try may fare better.
class Server {
 public:
  Server(Node& self, BrokerHost& host) : self_(self), host_(host), broker_(host.open()) {}

  [[noreturn]] void work(Inbox& inbox) {
    for (;;) {
      const Inbox::Request request = inbox.next();
      std::visit([&](const auto& message) { handle(message, request.from); }, request.message);
    }
  }

 private:
  /// A client's subscription, and its fetch or pull if that has had no answer yet.
  struct Session {
    explicit Session(Node& self) : turn(self) {}

    Mutex turn;
    std::optional<broker::Subscription> subscription;
    std::optional<Fetch> fetch;
    std::optional<Pull> pull;
  };

  Session& session_of(Address client) { return sessions_.try_emplace(client, self_).first->second; }

  void handle(Prune /*request*/, Address /*from*/) { static_cast<void>(broker_.prune()); }

  void handle(const Publish& request, Address from) {
    const auto published = broker_.publish(request.event);
    self_.send(from, Receipt{request.number, answer_for(published)});
    if (!published || published->duplicate) return;
    for (auto& [client, session] : sessions_) {
      const bool wants_type = session.fetch && session.fetch->filter->type == request.event.type();
      if (!wants_type && !session.pull) continue;
      const std::lock_guard lock(session.turn);
      answer_fetch(session, client);
      answer_pull(session, client);
    }
  }

  void handle(const Fetch& request, Address from) {
    Session& session = session_of(from);
    const std::lock_guard lock(session.turn);
    session.fetch.reset();
    // A poll never gives an event twice. So if a reply was lost, or the subscriber went back to a
    // saved cursor, only a new subscription can serve it.
    if (session.subscription && session.subscription->cursor != request.after) {
      static_cast<void>(broker_.cancel(session.subscription->id));
      session.subscription.reset();
    }
    if (!session.subscription) {
      auto made = broker_.subscribe({.type = *request.filter->type,
                                     .from_cursor = to_string(request.after),
                                     .subject_id = request.filter->subject_id,
                                     .consumer = std::string(self_.name_of(from))});
      if (!made) return report_expiry(made.error(), request, from);
      session.subscription = std::move(*made);
    }
    session.fetch = request;
    answer_fetch(session, from);
  }

  void answer_fetch(Session& session, Address to) {
    if (!session.fetch) return;
    const Fetch request = *std::exchange(session.fetch, std::nullopt);
    if (self_.rarely("shed a fetch")) return;
    auto batch = broker_.poll(session.subscription->id, request.max_events);
    if (!batch) return report_expiry(batch.error(), request, to);
    if (batch->events.empty() && batch->cursor == request.after) {
      session.fetch = request;
      return;
    }
    session.subscription->cursor = batch->cursor;
    self_.send(to, Fetched{request.after, std::move(*batch)});
  }

  void report_expiry(const broker::Error& error, const Fetch& request, Address to) {
    if (error.kind != broker::ErrorKind::cursor_expired) return;
    self_.send(to, Fetched{.after = request.after, .batch = {error.oldest}, .expired = true});
  }

  void handle(const Pull& request, Address from) {
    Session& session = session_of(from);
    const std::lock_guard lock(session.turn);
    session.pull = request;
    answer_pull(session, from);
  }

  void answer_pull(Session& session, Address to) {
    if (!session.pull) return;
    auto pulled = host_.consumer_of(to).pull(session.pull->max_events);
    if (!pulled || pulled->events.empty()) return;
    self_.send(to, Events{session.pull->number, std::move(*pulled)});
    session.pull.reset();
  }

  void handle(const Acknowledge& request, Address from) {
    const std::lock_guard lock(session_of(from).turn);
    if (host_.consumer_of(from).acknowledge(request.seek, request.events)) {
      self_.send(from, Acknowledged{request});
    }
  }

  void handle(const Seek& request, Address from) {
    Session& session = session_of(from);
    const std::lock_guard lock(session.turn);
    if (!host_.consumer_of(from).seek(request.number, request.start)) return;
    self_.send(from, Sought{request.number});
    answer_pull(session, from);
  }

  Node& self_;
  BrokerHost& host_;
  broker::Broker& broker_;
  /// None is ever erased or moved, as a task may block while it holds one.
  std::map<Address, Session> sessions_;
};

}  // namespace

void serve_broker(Node& self, BrokerHost& host) {
  Inbox inbox(self, host.prune_gap);
  Server server(self, host);
  for (int i = 1; i < host.tasks; ++i) self.spawn("requests", [&] { server.work(inbox); });
  server.work(inbox);
}

}  // namespace derail::scenarios::brokering
