// Small faulty worlds to explain. With derail::main they are also the program `report-worlds`.

#include <derail/sim/sim.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <vector>

namespace {

using namespace derail;

struct Put {
  int id;
};
struct Ack {
  int id;
};
struct Heartbeat {
  int beat;
};
struct Ledger {
  std::vector<int> ids;

  void append(int id) { ids.push_back(id); }
  void insert(int id) {
    if (count(id) == 0) append(id);
  }
  [[nodiscard]] std::ptrdiff_t count(int id) const { return std::ranges::count(ids, id); }
};

void beat(Node& self, Address to, Duration period) {
  self.every("heartbeat", period, [&self, to, n = 0]() mutable { self.send(to, Heartbeat{++n}); });
}

void ignore_heartbeats(Node& self) {
  self.on<Heartbeat>([](Heartbeat) {});
}

void retrying_client(Node& self, Address server) {
  for (const int id : self.operations("put", 20)) {
    for (bool acknowledged = false; !acknowledged;) {
      self.send(server, Put{id});
      const auto ack = self.receive<Ack>(50ms);
      acknowledged = ack && ack->message.id == id;
    }
  }
}

// A client, a server with a ledger, a watcher of the server, and two nodes that talk apart.
void counter(World& world, void (Ledger::*apply)(int)) {
  const auto ledger = world.store<Ledger>("ledger");
  const Law once = world.always("each put counts once");
  const Probe applied = world.sometimes("a put is applied");
  const Address watcher = world.add_node("watcher", ignore_heartbeats);
  const Address server = world.add_node("server", [=](Node& self) {
    beat(self, watcher, 40ms);
    for (;;) {
      const auto put = self.receive<Put>();
      const int id = put.message.id;
      if (!ledger.write("apply", apply, id)) continue;
      applied.reach();
      if (ledger.peek().count(id) > 1) {
        once.fail("put repeated", fmt::format("put {} once", id), "it is there twice");
      }
      self.send(put.from, Ack{id});
    }
  });
  world.add_node("client", retrying_client, server);
  const Address listener = world.add_node("bystander-b", ignore_heartbeats);
  world.add_node("bystander-a", beat, listener, 70ms);
}

}  // namespace

DERAIL_SCENARIO(counter, world) { counter(world, &Ledger::insert); }
DERAIL_BUG(counter, no_dedup, world) { counter(world, &Ledger::append); }
DERAIL_BUG(counter, throws, world) {
  counter(world, &Ledger::insert);
  world.add_node("thrower", [](Node&) { throw std::runtime_error("no such file"); });
}

// The sender never retries, and the receiver polls for ever.
DERAIL_SCENARIO(mail, world) {
  const auto unread = std::make_shared<std::set<int>>();
  const Address receiver = world.add_node("receiver", [=](Node& self) {
    for (;;) {
      if (const auto put = self.receive<Put>(100ms)) unread->erase(put->message.id);
    }
  });
  world.add_node("sender", [=](Node& self) {
    for (const int id : self.operations("post", 20)) {
      unread->insert(id);
      self.send(receiver, Put{id});
    }
  });
  world.eventually("all mail arrives", [=] {
    if (unread->empty()) return Verdict();
    return broken("mail lost", "no mail missing", fmt::format("{} is missing", *unread->begin()));
  });
}

// The standby takes over on silence, and the primary never steps down.
DERAIL_SCENARIO(takeover, world) {
  const auto leaders = std::make_shared<std::set<std::string>>();
  const auto lead = [=](Node& self) {
    self.note("takes the lead");
    leaders->emplace(self.name());
  };
  const Address standby = world.add_node("standby", [=](Node& self) {
    while (self.receive<Heartbeat>(300ms)) continue;
    lead(self);
  });
  world.add_node("primary", [=](Node& self) {
    lead(self);
    beat(self, standby, 20ms);
  });
  world.sometimes("a third node leads");
  world.always("one leader", [=] { return leaders->size() <= 1; });
}

// A ring of heartbeats that breaks its law after a set time, for traces of any size.
DERAIL_SCENARIO(crowd, world) {
  const int nodes = world.parameter("nodes", between(4, 4).allowing(2, 1000), "how many");
  const Duration lasts = world.parameter("lasts", between(1s, 1s).allowing(1ms, 1h), "how long");
  world.fault_phase(lasts + 1s, lasts + 1s);
  world.step_budget(100'000'000);
  const Law law = world.always("time stands still");
  const auto name = [&](int i) { return fmt::format("node-{}", i % nodes); };
  for (int i = 0; i < nodes; ++i) {
    world.add_node(name(i), [=, next = world.address(name(i + 1))](Node& self) {
      beat(self, next, 10ms);
      self.on<Heartbeat>([=, &self](Heartbeat) {
        if (self.now() >= Time(lasts)) law.fail("time passed", "no time", to_string(lasts));
      });
    });
  }
}

DERAIL_SCENARIO(markup, world) {
  static constexpr std::string_view text =
      "</script><img src=x onerror=\"document.title='owned'\"> <!-- \x1b[2J\r\n\xff é";
  const Law law = world.always(text);
  world.add_node("writer", [=](Node& self) {
    self.note("says {}", text);
    law.fail(std::string(text), std::string(text), std::string(text));
  });
}

// Its law breaks only as the run ends, long after the read that it blames.
DERAIL_SCENARIO(stale, world) {
  const auto cited = world.keep<std::vector<CitedOperation>>();
  const auto perform = [=](Node& self, const std::string& request, const std::string& outcome) {
    const Time begin = self.now();
    self.record("kv", 0, [&] { return std::pair("asks: " + request, R"({"op":"get"})"); });
    self.sleep(2ms);
    const std::string text = request + " " + outcome;
    self.record("kv", 0, [&] { return std::pair("replies: " + text, R"({"ok":null})"); });
    return CitedOperation{std::string(self.name()), begin, self.now(), text};
  };
  world.add_node("writer", [=](Node& self) {
    cited->push_back(perform(self, "put x 1", "is in doubt"));
    cited->back().end.reset();
  });
  world.add_node("reader", [=](Node& self) {
    self.sleep(1ms);
    cited->push_back(perform(self, "get x", "gives 1"));
    cited->push_back(perform(self, "get x", "gives <b>null</b>"));
    for (int read = 0; read < 30; ++read) perform(self, "get y", "gives null");
  });
  world.finally("reads are fresh", [=] { return Verdict({"stale value", "1", "null"}, *cited); });
}

// Two nodes take the lead, and the law cites the first, which sets many timers off.
DERAIL_SCENARIO(rivals, world) {
  const Law law = world.always("one leader");
  const auto first_led = world.keep<StepRef>();
  world.add_node("first", [=](Node& self) {
    self.landmark("leads term 1");
    *first_led = this_step();
    for (int i = 1; i <= 10; ++i) self.after("chore", i * 1ms, [] {});
  });
  world.add_node("second", [=](Node& self) {
    self.sleep(20ms);
    self.landmark("leads term 1");
    law.check(broken("two leaders", "one", "two").citing(*first_led, "the first of two leaders"));
  });
}

DERAIL_SCENARIO(idle, world) { world.always("nobody asks"); }

DERAIL_SCENARIO(segfault, world) {
  world.add_node("doomed", [](Node& self) {
    self.note("is about to fall");
    std::signal(SIGSEGV, SIG_DFL);  // A sanitizer would report it and exit instead.
    std::raise(SIGSEGV);
  });
}
