// The examples of docs/workloads.md.

#include <derail/laws/workloads/client.hpp>
#include <derail/sim/sim.hpp>
#include <derail/sim/testing/gtest.hpp>

namespace derail::workloads::manual {
namespace {

struct Jobs {
  void push(Value value) { values.push_back(value); }
  std::optional<Value> take() {
    if (next == values.size()) return std::nullopt;
    return values[next++];
  }

  std::vector<Value> values;
  std::size_t next = 0;
};

class QueueClient {
 public:
  QueueClient(Node& /*self*/, Store<Jobs> jobs) : jobs_(jobs) {}

  Answer<Done> answer(const Queue::Push& push) {
    if (jobs_.write("push", &Jobs::push, push.value)) return Done();
    return in_doubt("StoreFailed");
  }

  Answer<std::optional<Value>> answer(const Queue::Take& /*take*/) {
    if (const auto taken = jobs_.write("take", &Jobs::take)) return *taken;
    return in_doubt("StoreFailed");
  }

 private:
  Store<Jobs> jobs_;
};

void jobs(World& world) {
  const auto store = world.store<Jobs>("jobs");
  add_client<Queue, QueueClient>(world, "worker1", store);
  add_client<Queue, QueueClient>(world, "worker2", store);
}

struct Counter {
  using Request = int;  // what to add
  using Reply = int;    // the new total
  int total = 0;

  Reply apply(Request amount) { return total += amount; }
  auto operator<=>(const Counter&) const = default;
};

void counting(World& world) {
  const auto counter = world.store<Counter>("counter");
  const auto history = world.keep<HistoryFor<Counter>>();
  for (const char* name : {"a", "b"}) {
    world.add_node(name, [=](Node& self) {
      for (const int amount : self.operations("add", 10)) {
        const OperationId id = history->begin(self.name(), amount, self.now());
        const auto total = counter.write("add", &Counter::apply, amount);
        if (total) history->succeed(id, *total, self.now());
      }
    });
  }
  world.finally("the counter is linearizable",
                [=, &world] { return check_linearizable(world, *history, Counter()); });
}

TEST(Manual, ItsWorldsHold) {
  EXPECT_TRUE(holds(jobs, {.seeds = 30}));
  EXPECT_TRUE(holds(counting, {.seeds = 30}));
}

}  // namespace
}  // namespace derail::workloads::manual
