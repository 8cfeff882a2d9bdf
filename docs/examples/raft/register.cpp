// Registers that libraft replicates, and clients that use them under the `kv` workload.

#include <derail/laws/workloads/client.hpp>

#include "raft_node.hpp"

#include <map>
#include <sstream>

namespace example {
namespace {

using namespace derail::workloads;

/// The text is "get x", "put x 5" or "cas x 5 6". Values are positive, so 0 stands for none.
struct Request {
  int id;
  std::string text;
};

struct Reply {
  int id;
  Value before;
};

/// The commands that any server has applied, in order, and who was the first to apply each.
struct Application {
  std::string command, by, entry;
  StepRef step;
};
using Applied = std::vector<Application>;

class Server {
 public:
  Server(Node& self, const Cluster& cluster, Store<Saved> saved, Kept<Applied> applied, Law agree)
      : self_(self),
        applied_(applied),
        agree_(agree),
        raft_(self, cluster, saved, [this](const std::string& command) { apply(command); }) {
    self.on<Request>([this](const Request& request, Address from) {
      if (!raft_.leads()) return;
      raft_.propose(fmt::format("{} {} {}", from.index(), request.id, request.text));
    });
  }

 private:
  void apply(const std::string& command) {
    agree_.check(agrees_with_others(command));

    std::size_t client = 0;
    int id = 0;
    std::string op, key;
    Value first = 0, second = 0;
    std::istringstream(command) >> client >> id >> op >> key >> first >> second;
    // A duplicated request can be in the log twice.
    if (id <= latest_ids_[client]) return;
    latest_ids_[client] = id;

    Value& value = values_[key];
    if (raft_.leads()) self_.send(Address(client), Reply{id, value});
    if (op == "put") value = first;
    if (op == "cas" && value == first) value = second;
  }

  Verdict agrees_with_others(const std::string& command) {
    if (count_ == applied_->size()) {
      applied_->push_back(
          {command, std::string(self_.name()), raft_.entry_being_applied(), this_step()});
    }
    const Application& first = (*applied_)[count_++];
    if (first.command == command) return {};
    return broken("two commands at one index",
                  fmt::format("\"{}\", as {} has applied", first.command, first.by),
                  fmt::format("{} applies \"{}\": {}", self_.name(), command,
                              raft_.entry_being_applied()))
        .citing(first.step, fmt::format("{} applies {}", first.by, first.entry));
  }

  Node& self_;
  Kept<Applied> applied_;
  Law agree_;
  std::size_t count_ = 0;
  std::map<std::string, Value> values_;
  std::map<std::size_t, int> latest_ids_;
  RaftNode raft_;
};

class Client {
 public:
  Client(Node& self, std::vector<Address> servers)
      : self_(self), servers_(std::move(servers)), id_(self.restarts() * 1'000'000) {}

  Answer<Done> answer(const Kv::Put& put) {
    return ask(fmt::format("put {} {}", put.key, put.value)).map([](Value) { return Done(); });
  }
  Answer<Done> answer(const Kv::Delete& removal) { return answer(Kv::Put{removal.key, 0}); }
  Answer<std::optional<Value>> answer(const Kv::Get& get) {
    return ask("get " + get.key).map([](Value value) {
      return value != 0 ? std::optional(value) : std::nullopt;
    });
  }
  Answer<bool> answer(const Kv::Cas& cas) {
    const Value from = cas.from.value_or(0);
    return ask(fmt::format("cas {} {} {}", cas.key, from, cas.to)).map([&](Value before) {
      return before == from;
    });
  }

 private:
  /// Asks every server, of which only a leader answers. Gives what the register held before.
  Answer<Value> ask(std::string text) {
    self_.send(servers_, Request{++id_, std::move(text)});
    while (const auto reply = self_.receive<Reply>(100ms)) {
      if (reply->message.id == id_) return reply->message.before;
    }
    return in_doubt("Timeout");
  }

  Node& self_;
  std::vector<Address> servers_;
  int id_;
};

DERAIL_SCENARIO(raft, world) {
  const Cluster cluster{
      .servers = world.parameter("servers", between(3, 3).allowing(2, 9), "Servers that vote"),
      .caps_acknowledgements =
          world.parameter("cap", {"off", {"on", 0}},
                          "Whether followers acknowledge no more than the leader sent") == "on",
      .elected = world.sometimes("a server becomes the leader")};
  const auto applied = world.keep<Applied>();
  const Law agree = world.always("all servers apply the same commands");

  std::vector<Address> servers;
  for (int id = 1; id <= cluster.servers; ++id) {
    const auto saved = world.store<Saved>(fmt::format("disk{}", id)).never(CallOutcome::late);
    servers.push_back(
        world.add_node<Server>(fmt::format("s{}", id), cluster, saved, applied, agree));
  }
  world.spare(add_client<Kv, Client>(world, "c1", servers));
  world.spare(add_client<Kv, Client>(world, "c2", servers));
}

}  // namespace
}  // namespace example
