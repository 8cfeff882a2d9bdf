#include "sim/search/worlds.hpp"

#include <derail/sim/case/internal/atomic_file.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/world/libc/internal/libc.hpp>

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <stdexcept>

namespace derail::test {
namespace {

struct Put {
  int id;
};
struct Ack {
  int id;
};
struct Beat {};

void retrying_client(Node& self, Address server, Edits edits) {
  for (const int id : self.operations("put", 20)) {
    if (edits.draw) self.choose("colour", 7);
    if (edits.message) self.send(server, Beat{});
    for (bool acknowledged = false; !acknowledged;) {
      self.send(server, Put{id});
      while (const auto ack = self.receive<Ack>(50ms)) {
        acknowledged = ack->message.id == id;
        if (acknowledged) break;
      }
    }
  }
}

void add_clients(World& world, Address server, Edits edits = {}) {
  const int clients = world.parameter("clients", between(1, 5).allowing(1, 100), "who sends");
  for (int i = 1; i <= clients; ++i) {
    world.spare(world.add_node(fmt::format("client{}", i), retrying_client, server, edits));
  }
}

// A server that calls `on_repeat` for a put that it has had before.
void retry(World& world, const std::function<void(Node&, Law)>& on_repeat, Edits edits = {}) {
  world.parameter("retry_mode", {"at most once", "at least once"}, "changes nothing");
  if (edits.node) {
    world.add_node("monitor", [server = world.address("server")](Node& self) {
      self.every("beat", 70ms, [&self, server] { self.send(server, Beat{}); });
    });
  }
  const Law once = world.always("each put counts once");
  const auto seen = world.keep<std::set<std::pair<std::size_t, int>>>();
  const Address server = world.add_node("server", [=](Node& self) {
    self.on<Beat>([](Beat) {});
    self.on<Put>([=, &self](Put put, Address from) {
      if (!seen->emplace(from.index(), put.id).second) on_repeat(self, once);
      self.send(from, Ack{put.id});
    });
  });
  world.role("the leader", [=] { return server; });
  add_clients(world, server, edits);
}

void count_again(Node& /*self*/, Law once) { once.fail("counted twice", "1", "2"); }

Setup retry_with(void (*on_repeat)()) {
  return [=](World& world) { retry(world, [=](Node&, Law) { on_repeat(); }); };
}

// An ordinary failure after three repeats. Candidates in which a repeat comes early are fatal.
Setup minefield(void (*mine)()) {
  return [=](World& world) {
    const auto repeats = world.keep<int>();
    retry(world, [=](Node& self, Law once) {
      if (self.now() < Time(60ms)) mine();
      if (++*repeats == 3) count_again(self, once);
    });
  };
}

void segfault() { std::raise(SIGSEGV); }

void spin() {
  for (volatile bool again = true; again;) {
  }
}

void eat_memory() {
  std::vector<std::string> heap;
  while (true) heap.emplace_back(1 << 20, 'x');
}

constexpr std::size_t leak_size = 8 << 20;

void leaky(World& world) {
  static std::vector<std::string> leaked;
  leaked.emplace_back(leak_size, 'x');
  world.add_node("idler", [](Node&) {});
}

struct Table {
  std::vector<int> log, applied;
  std::size_t cursor = 0;
};

// A consumer applies a log's rows, then moves its cursor.
void cursor(World& world, bool atomic) {
  world.without({Fault::store});
  const auto table = world.store<Table>("table");
  world.spare(world.add_node("producer", [=](Node& self) {
    for (const int id : self.operations("append", 30)) {
      std::ignore = table.write("append", [](Table& t, int row) { t.log.push_back(row); }, id);
    }
  }));
  world.add_node("consumer", [=](Node& self) {
    while (true) {
      self.sleep(40ms);
      while (table.read("poll", [](const Table& t) { return t.cursor < t.log.size(); }).value()) {
        const auto apply = [](Table& t, bool advance) {
          t.applied.push_back(t.log[t.cursor]);
          t.cursor += advance ? 1 : 0;
        };
        std::ignore = table.write("apply", apply, atomic);
        if (!atomic) std::ignore = table.write("advance", [](Table& t) { ++t.cursor; });
      }
    }
  });
  world.always("each row is applied once", [=] {
    const auto& applied = table.peek().applied;
    return applied.size() < 2 || applied.back() != applied[applied.size() - 2];
  });
  world.eventually("all rows are applied",
                   [=] { return table.peek().cursor == table.peek().log.size(); });
}

// A client that gives up after `tries` leaves its work undone for ever.
void patience(World& world, int tries) {
  const auto open = world.keep<std::set<int>>();
  const Address server = world.add_node("server", [=](Node& self) {
    self.on<Put>([=, &self](Put put, Address from) {
      open->erase(put.id);
      self.send(from, Ack{put.id});
    });
  });
  world.spare(world.add_node("client", [=](Node& self) {
    for (const int id : self.operations("put", 20)) {
      open->insert(id);
      for (int left = tries; left > 0 && open->contains(id); --left) {
        self.send(server, Put{id});
        self.sleep(30ms);
      }
    }
  }));
  world.eventually("every put arrives", [=] {
    return open->empty() ? Verdict() : broken("put lost", "none open", describe(*open));
  });
}

// Whoever hears no earlier node for a while leads, and may write. Nothing fences the old leader.
void election(World& world) {
  const int count = world.parameter("nodes", between(2, 7), "how many may lead");
  const Law ordered = world.always("a deposed leader does not write");
  const auto latest = world.keep<Time>();
  for (int i = 1; i <= count; ++i) {
    world.add_node(fmt::format("n{}", i), [=](Node& self) {
      Time heard = self.now();
      std::optional<Time> leading_since;
      self.on<Beat>([&](Beat, Address from) {
        if (from > self.address()) return;
        heard = self.now();
        leading_since.reset();
      });
      self.every("beat", 50ms, [&] {
        if (!leading_since && self.now() - heard > 200ms * i) leading_since = self.now();
        if (leading_since) self.send(self.peers(), Beat{});
      });
      self.on_operation("write", 10, [&](int) {
        if (!leading_since) return;
        if (*leading_since < *latest) ordered.fail("stale write", "a newer term", "an older one");
        *latest = *leading_since;
      });
      self.serve();
    });
  }
}

// Its first message holds what `value` gives.
Setup fickle(std::int64_t (*value)()) {
  return [=](World& world) {
    const Address server = world.add_node("server", [](Node& self) { self.on<Put>([](Put) {}); });
    world.add_node("client", [=](Node& self) {
      self.sleep(5ms);
      self.note("is ready");
      self.send(server, Put{static_cast<int>(value() % 1'000'000'000)});
      for (const int id : self.operations("put", 20)) self.send(server, Put{id});
    });
    world.without({Fault::crash});
  };
}

std::int64_t wall_clock() {
  const detail::Libc::Outside real_machine;
  return std::chrono::system_clock::now().time_since_epoch().count();
}

std::int64_t pointer_order() {
  const auto one = std::make_unique<std::array<char, 200>>();
  const auto other = std::make_unique<std::array<char, 200>>();
  return one < other ? 1 : 0;
}

std::int64_t leaked_static() {
  static std::int64_t calls = 0;
  return ++calls;
}

// Tight where a test waits for one to be passed.
Limits limits_for(const Target& target) {
  if (target.bug == "glutton") return {.memory = std::uint64_t{40} << 20};
  return target.bug == "spin" || target.bug == "block" ? Limits{.hang = 150ms} : Limits{};
}

}  // namespace

Setup edited_retry(Edits edits) {
  return [=](World& world) { retry(world, count_again, edits); };
}

const Catalog& catalog() {
  static const Catalog all{{
      {"retry", "", retry_with([] {}), {{"no_dedup", "", edited_retry({})}}},
      {"cursor",
       "",
       [](World& world) { cursor(world, true); },
       {{"two_writes", "", [](World& world) { cursor(world, false); }}}},
      {"patience",
       "",
       [](World& world) { patience(world, 1'000'000); },
       {{"gives_up", "", [](World& world) { patience(world, 5); }}}},
      {"election", "", election},
      {"leaky", "", leaky},
      {"fragile",
       "",
       retry_with([] {}),
       {{"segfault", "", retry_with(segfault)},
        {"abort", "", retry_with([] {
           std::fputs("the ledger is corrupt\n", stderr);
           std::abort();
         })},
        {"exit", "", retry_with([] { std::exit(0); })},
        {"spin", "", retry_with(spin)},
        {"block", "", retry_with([] {
           while (true) pause();
         })},
        {"glutton", "", retry_with(eat_memory)},
        {"overrun", "", retry_with([] {
           const auto cells = std::make_unique<volatile char[]>(8);
           const volatile int past = 8;
           cells[past] = 1;
         })},
        {"overflow", "", retry_with([] {
           volatile int most = std::numeric_limits<int>::max();
           most = most + 1;
         })},
        {"crashing_mines", "", minefield(segfault)},
        {"hanging_mines", "", minefield(spin)}}},
      {"fickle",
       "",
       fickle([] { return std::int64_t{1}; }),
       {{"wall_clock", "", fickle(wall_clock)},
        {"pointer_order", "", fickle(pointer_order)},
        {"leaked_static", "", fickle(leaked_static)}}},
  }};
  return all;
}

Target target(const std::string& scenario, const std::string& bug,
              const std::vector<std::string>& sets) {
  return resolve_targets(catalog(), {{scenario}, sets, bug}).front();
}

Sighting first_failure(const Target& target, std::uint64_t from) {
  return hunt(target, {.first_seed = from, .seeds = 20'000, .limits = limits_for(target)})
      .sighting.value();
}

Finding first_finding(const Target& target, std::uint64_t from) {
  const auto [seed, failure] = first_failure(target, from);
  return investigate(target, seed, failure, {.limits = limits_for(target), .budget = 5min});
}

RunResult replay(const Target& target, const Case& found) {
  return simulate(target.setup(), found.settings, found.list());
}

Scratch::Scratch() : path(std::filesystem::temp_directory_path() / "derail-XXXXXX") {
  if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
}

Scratch::~Scratch() { std::filesystem::remove_all(path); }

std::string Scratch::write(const std::string& name, const std::string& text) const {
  detail::replace_file(path + "/" + name, text);
  return path + "/" + name;
}

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

}  // namespace derail::test
