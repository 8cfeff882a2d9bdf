// The example that opens each component's page, and the output shown below it.

#include <derail/model/broker/open.hpp>
#include <derail/model/broker/posix_files.hpp>
#include <derail/model/coverage/sqlite.hpp>
#include <derail/model/gate/gates.hpp>
#include <derail/model/gate/ideal.hpp>
#include <derail/model/gate/producer.hpp>
#include <derail/model/projector/feed_projector.hpp>
#include <derail/model/projector/runtime.hpp>
#include <derail/model/projector/sqlite.hpp>
#include <derail/model/router/projection_router.hpp>

#include "model/sqlite/folder.hpp"
#include "pages.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace derail::manual {
namespace {

/// Works in an empty folder, since the examples name their files by relative paths.
class Example : public sqlite::InAFolder {
 protected:
  void SetUp() override {
    InAFolder::SetUp();
    std::filesystem::current_path(path(""));
  }
  void TearDown() override {
    std::filesystem::current_path(home_);
    InAFolder::TearDown();
  }

 private:
  std::filesystem::path home_ = std::filesystem::current_path();
};

int gates() {
  using namespace derail::gate;

  Producer producer = *Producer::create(StationId{1});
  auto first = *producer.produce(/*reading=*/100, /*tag=*/0, 'a');
  auto second = *producer.produce(100, 0, 'b');

  Ideal<Causal, char> ideal;
  ideal.insert(second);  // waits
  ideal.insert(first);
  while (auto event = ideal.pop_ready()) fmt::print("{} {}\n", event->stamp, event->payload);
  return 0;
}

TEST_F(Example, Gates) { EXPECT_TRUE(shows("gates.md", output_of(gates))); }

int routing() {
  using namespace derail::router;

  struct Printer : Projection {
    std::vector<TypeCode> observes() const override { return {TypeCode{1}}; }
    std::optional<Position> last_applied() const override { return applied; }
    Status on_event(const Event& event, const Context&) override {
      fmt::print("{}\n", event.payload.bytes());
      applied = event.position;
      return {};
    }
    std::optional<Position> applied;
  };

  ProjectionRouter router;
  router.register_projection(std::make_shared<Printer>());
  if (!router.promote_to_active()) return 1;
  for (const Position at : {Position{7, 0}, Position{7, 0}, Position{7, 2}}) {
    const auto applied = router.dispatch({at, TypeCode{1}, Payload("hello")}, {});
    if (!applied) fmt::print("{}\n", to_string(applied.error()));
  }
  return 0;
}

TEST_F(Example, Router) { EXPECT_TRUE(shows("router.md", output_of(routing))); }

int publishing() {
  using namespace derail::broker;

  Catalog catalog;
  AuditLog audit;
  const auto files = open_posix_files("orders").value();
  if (!catalog.register_type({.type = "order.created"})) return 1;
  const auto broker = open_broker({.durable = true}, {catalog, *files, audit, wall_clock}).value();

  if (!broker->publish(Event({.id = "o-17", .type = "order.created", .data = "{}"}))) return 1;
  const Subscription all = broker->subscribe({.type = "order.created"}).value();
  const Batch batch = broker->poll(all.id, 100).value();
  for (const Delivery& each : batch.events) {
    fmt::print("{}: {} at {}\n", all.id, each.event.id(), each.cursor.value);
  }
  return 0;
}

TEST_F(Example, Broker) {
  EXPECT_EQ(output_of(publishing), "sub-1: o-17 at 1\n");
  EXPECT_TRUE(shows("broker.md", output_of(publishing)));
}

int projecting() {
  using namespace derail::projector;

  const auto hot_store = SqliteHotStore::open("shop.db").value();
  const auto feed = SqliteFeed::open("shop.db").value();
  Runtime runtime(*hot_store, {FeedProjector::open(*hot_store, *feed).value()}, system_host());

  if (!hot_store->put(RowId{1}, {.key = "order/1", .value = "paid", .final = true})) return 1;
  runtime.step();  // or runtime.run(stop_token)
  fmt::print("{}\n", feed->find("order/1").value()->value);
  return 0;
}

TEST_F(Example, Projector) { EXPECT_TRUE(shows("projector.md", output_of(projecting))); }

int covering() {
  using namespace derail::coverage;

  const auto store = SqliteCoverage::open("coverage.db").value();
  const Key key{.sink = "archive", .topic = "orders", .partition = 0};
  for (const Range span : {Range{5, 8}, Range{0, 2}, Range{2, 3}}) {
    if (!store->record(key, span)) return 1;
  }
  const Ranges gaps = store->gaps(key, 10).value();
  for (const Range gap : gaps) fmt::print("replay {}\n", to_string(gap));
  return 0;
}

TEST_F(Example, Coverage) { EXPECT_TRUE(shows("coverage.md", output_of(covering))); }

}  // namespace
}  // namespace derail::manual
