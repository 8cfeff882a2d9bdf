// A workload in a simulated run: it makes its clients' requests, keeps their history, and has the
// world judge that when the run ends.

#include <derail/laws/workloads/client.hpp>
#include <derail/laws/workloads/internal/checking.hpp>
#include <derail/laws/workloads/internal/generators.hpp>
#include <derail/laws/workloads/internal/text.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/nodes/sync.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <memory>

namespace derail::workloads {
namespace {

constexpr Duration restart_delay = 10ms;
/// Final reads start this long after healing. Each that gets no further doubles the pause.
constexpr Duration first_pause = 100ms;
constexpr Duration longest_pause = 2s;

int fixed_setting(World& world, std::string_view name, int usual, int lowest, int highest,
                  std::string_view help) {
  return world.parameter(name, between(usual, usual).allowing(lowest, highest), help);
}

template <class Workload>
Generator<Workload> generator_for(World& world) {
  if constexpr (std::is_default_constructible_v<Generator<Workload>>) {
    return {};
  } else {
    return Generator<Workload>(fixed_setting(world, "keys", 4, 1, 100, "Keys that requests use"));
  }
}

template <class Workload>
int variant_for(World& world) {
  if (std::same_as<Workload, Queue> || std::same_as<Workload, Broadcast>) return 0;
  return world.parameter(fmt::format("{}_arguments", Workload::name), between(0, 999),
                         "Picks the arguments that go with each request");
}

template <class Workload>
std::function<Assessment(const HistoryOf<Workload>&)> checker_for(World& world) {
  if constexpr (std::same_as<Workload, Kv>) {
    const SearchBudget budget{fixed_setting(world, "search_budget", 100'000'000, 1, 2'000'000'000,
                                            "Steps of the linearizability check, past which a run "
                                            "proves nothing")};
    return [budget](const HistoryOf<Kv>& history) { return assess(history, budget); };
  } else {
    return [](const HistoryOf<Workload>& history) { return assess(history); };
  }
}

/// Gives a word for the digest, so that runs with different replies are told apart.
template <class Reply>
std::uint64_t word_for(const Answer<Reply>& answer) {
  if (!answer) return static_cast<std::uint64_t>(answer.error().kind);
  const auto word = []<class T>(const T& reply) -> std::uint64_t {
    if constexpr (requires { reply.size(); }) return reply.size();
    if constexpr (requires { reply.value_or(0); }) return reply.value_or(0);
    if constexpr (std::integral<T>) return reply;
    return 0;
  };
  return ~std::visit(word, *answer);
}

template <class Workload>
class Session {
 public:
  using Request = typename Workload::Request;
  using Reply = typename Workload::Reply;

  struct Client : Requester {
    std::string_view name;
    std::deque<DueOperation> backlog;  // It outlasts a restart.
    Signal* wakeup = nullptr;          // It is null while the node is down.
    bool is_busy = false;
    bool has_begun_final_reads = false;
  };

  /// Gives the one session that all of a world's clients share, and that its laws keep alive.
  static std::shared_ptr<Session> of(World& world) {
    // A thread builds one world at a time.
    thread_local std::weak_ptr<Session> latest;
    std::shared_ptr<Session> session = latest.lock();
    if (session == nullptr || &session->world_ != &world) {
      latest = session = std::make_shared<Session>(world);
      declare_laws(session);
    }
    return session;
  }

  explicit Session(World& world)
      : world_(world),
        reply_timeout_(world.parameter(
            "reply_timeout", between(5s, 5s).allowing(1ms, 1h).timeout().slow_above(),
            "How long a client may take to reply, before it is restarted")),
        most_requests_(world.parameter("requests",
                                       between(40, 40).allowing(1, 100'000).slow_above(),
                                       "The most requests of one op that a client makes in a run")),
        variant_(variant_for<Workload>(world)),
        generator_(generator_for<Workload>(world)),
        check_(checker_for<Workload>(world)),
        history_(world.keep<HistoryOf<Workload>>()),
        right_shape_(world.always(shape_law_of(Workload::name))),
        write_seen_(world.essential(fmt::format("{}: a reply shows a write", Workload::name))) {}

  Client& add(Address node, const std::vector<std::string>& without) {
    Client& client = clients_.emplace_back();
    client.number = clients_.size();
    client.name = world_.name_of(node);
    for (std::size_t op = 0; op < ops.size(); ++op) {
      client.ops[op] = std::ranges::count(without, ops[op], normalized) == 0;
    }
    return client;
  }

  [[noreturn]] void serve(Node& self, Client& client, const detail::Answerer<Workload>& answerer) {
    Life life(self, client);
    for (std::size_t op = 0; op < ops.size(); ++op) {
      if (!client.ops[op]) continue;
      const int most = std::max(1, most_requests_ * Generator<Workload>::shares[op] / 100);
      self.on_operation(Label::of_lasting(ops[op]), most, [this, &client, op](int id) {
        client.backlog.push_back({op, id, variant_});
        client.wakeup->notify();
      });
    }
    for (Duration pause = first_pause;;) {
      if (has_backlog(client)) {
        const DueOperation due = client.backlog.front();
        client.backlog.pop_front();
        perform(self, client, generator_.request(client, due), false, answerer);
      } else if (!may_read_finally()) {
        life.wakeup.wait(world_.healed() ? first_pause : Duration::max());
      } else if (const std::optional<Request> read = generator_.final_request(client); !read) {
        life.wakeup.wait();
      } else if (perform(self, client, *read, true, answerer)) {
        pause = first_pause;
      } else {
        // The tries close up again towards the end of `settle`, so that the last is late.
        const Duration left = world_.settle_by() - self.now();
        self.sleep(left > 0ns ? std::clamp(left / 2, first_pause, pause) : longest_pause);
        pause = std::min(2 * pause, longest_pause);
      }
    }
  }

 private:
  static constexpr auto ops = ops_of<Request>;

  /// Lasts from a start of a client's node to its crash.
  struct Life {
    Life(Node& self, Client& its_client) : client(its_client), wakeup(self, "its next request") {
      client.wakeup = &wakeup;
    }
    Life(const Life&) = delete;
    Life& operator=(const Life&) = delete;
    ~Life() {
      client.wakeup = nullptr;
      client.is_busy = false;
    }

    Client& client;
    Signal wakeup;
  };

  static void declare_laws(const std::shared_ptr<Session>& session) {
    World& world = session->world_;
    world.on_heal([session] {
      session->healed_at_ = session->world_.now();
      session->wake_all();
    });
    // This goal only keeps the run going. What is missing at its end is for the laws below to say.
    world.eventually(Workload::finish_law, [session] { return session->is_over(); });
    for (const std::string_view law : Workload::laws) {
      world.finally(law, [session, law] { return session->verdict_on(law); });
    }
  }

  void wake_all() {
    for (const Client& client : clients_) {
      if (client.wakeup != nullptr) client.wakeup->notify();
    }
  }

  // Requests that fell due while a client was blocked get a quarter of `settle`.
  [[nodiscard]] bool is_past_backlogs() const {
    return world_.healed() && world_.now() >= healed_at_ + (world_.settle_by() - healed_at_) / 4;
  }

  [[nodiscard]] bool has_backlog(const Client& client) const {
    return !client.backlog.empty() && !is_past_backlogs();
  }

  bool may_read_finally() {
    const auto is_waiting = [](const Client& client) {
      return client.wakeup != nullptr && !client.is_busy && client.backlog.empty();
    };
    if (final_reads_are_open_ || !world_.healed()) return final_reads_are_open_;
    final_reads_are_open_ = is_past_backlogs() || (world_.now() >= healed_at_ + first_pause &&
                                                   std::ranges::all_of(clients_, is_waiting));
    return final_reads_are_open_;
  }

  [[nodiscard]] bool is_over() const {
    const auto has_finished = [&](const Client& client) {
      return !client.is_busy && !has_backlog(client) && !generator_.final_request(client);
    };
    return world_.now() >= world_.settle_by() ||
           (final_reads_are_open_ && std::ranges::all_of(clients_, has_finished));
  }

  /// Makes one request, and tells whether it got the final reads any further.
  bool perform(Node& self, Client& client, const Request& request, bool is_final,
               const detail::Answerer<Workload>& answerer) {
    const Sending sending{static_cast<const Requester&>(client), is_final};
    const OperationId id = history_->begin(client.name, request, self.now());
    if (is_final) history_->mark_final(id);
    client.is_busy = true;
    client.has_begun_final_reads |= is_final;
    generator_.sent(sending, request);
    self.record(Workload::name, request.index(), [&] {
      return std::pair(
          fmt::format("{} {}",
                      is_final ? "finally asks:" : "asks:", WordingOf<Workload>::of(request)),
          fmt::format(R"({{"client":{},{}{}}})", client.number,
                      CodecOf<Workload>::members_of(request), is_final ? R"(,"final":true)" : ""));
    });
    history_->mark_step(id);

    const Timer timer = self.after("reply timeout", reply_timeout_, [&] {
      end(self, sending, id, in_doubt("no reply within " + to_string(reply_timeout_)));
      self.restart(restart_delay);
    });
    const Answer<Reply> answer = CodecOf<Workload>::checked(answerer(request), request);
    self.cancel(timer);
    const bool got_further = end(self, sending, id, answer);
    client.is_busy = false;
    if (world_.healed()) wake_all();
    return got_further;
  }

  bool end(Node& self, const Sending& sending, OperationId id, const Answer<Reply>& answer) {
    // This unwinds a node that crashed while it answered, since what it says then means nothing.
    HistoryOf<Workload>& history = *history_;
    const Request& request = history.request(id);
    right_shape_.check(is_malformed(answer) ? blame_reply(id, answer.error().text) : Verdict());
    end_with(history, id, answer, self.now());
    self.record(Workload::name, word_for(answer), [&] {
      return std::pair("replies: " + in_words(history, id),
                       fmt::format(R"({{"client":{},{}}})", sending.client.number,
                                   CodecOf<Workload>::members_of(answer)));
    });
    history.mark_step(id);
    return generator_.answered(sending, request, answer);
  }

  [[nodiscard]] Verdict blame_reply(OperationId id, const std::string& why) const {
    const std::string request = WordingOf<Workload>::of(history_->request(id));
    const std::string& client = history_->client_of(id);
    return Verdict(
        wrong_shape(request, client, why),
        {{client, (*history_)[id].began_at, world_.now(), request + " gets a malformed reply"}});
  }

  // With no final read in the history, a checker could not tell that any was due.
  [[nodiscard]] std::optional<Contradiction> check_final_reads_began() const {
    const auto late = std::ranges::find_if(clients_, [&](const Client& client) {
      return !client.has_begun_final_reads && generator_.final_request(client);
    });
    const bool needs_all = std::same_as<Workload, Broadcast>;
    if (late == clients_.end() || (!needs_all && last_final_read(*history_))) return std::nullopt;
    return Contradiction{
        Workload::finish_law,
        {history_->successes().empty() ? cause::no_success : cause::unfinished,
         "final reads begin within `settle`",
         fmt::format("{} is still {} at the end", late->name,
                     late->is_busy ? "waiting for an earlier reply" : "not ready")}};
  }

  Verdict verdict_on(std::string_view law) {
    const HistoryOf<Workload>& history = *history_;
    if (!assessment_) {
      assessment_ = {.contradiction = check_final_reads_began()};
      if (!assessment_->contradiction) {
        assessment_ = detail::assess_in(world_, [&] { return check_(history); });
      }
      write_seen_.reach_if(assessment_->shows_a_write);
    }
    const std::optional<Contradiction>& found = assessment_->contradiction;
    if (!found || found->law != law) return {};
    return verdict_of(*found, history, [&](OperationId id) { return in_words(history, id); });
  }

  World& world_;
  Duration reply_timeout_;
  int most_requests_;
  int variant_;
  Generator<Workload> generator_;
  std::function<Assessment(const HistoryOf<Workload>&)> check_;
  Kept<HistoryOf<Workload>> history_;
  Law right_shape_;
  Probe write_seen_;

  std::deque<Client> clients_;
  Time healed_at_{};
  bool final_reads_are_open_ = false;
  std::optional<Assessment> assessment_;
};

}  // namespace

template <class Workload>
detail::Serve<Workload> detail::join(World& world, Address client,
                                     const std::vector<std::string>& without) {
  const auto session = Session<Workload>::of(world);
  return [session, &added = session->add(client, without)](Node& self,
                                                           const Answerer<Workload>& answerer) {
    session->serve(self, added, answerer);
  };
}

template detail::Serve<Log> detail::join<Log>(World&, Address, const std::vector<std::string>&);
template detail::Serve<Kv> detail::join<Kv>(World&, Address, const std::vector<std::string>&);
template detail::Serve<Queue> detail::join<Queue>(World&, Address, const std::vector<std::string>&);
template detail::Serve<Broadcast> detail::join<Broadcast>(World&, Address,
                                                          const std::vector<std::string>&);
template detail::Serve<Coverage> detail::join<Coverage>(World&, Address,
                                                        const std::vector<std::string>&);

}  // namespace derail::workloads
