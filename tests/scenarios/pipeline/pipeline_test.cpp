#include <derail/model/broker/reference.hpp>
#include <derail/model/projector/reference.hpp>
#include <derail/model/router/reference.hpp>
#include <derail/scenarios/pipeline/pipeline.hpp>

#include "scenarios/first_failure.hpp"

#include <gmock/gmock.h>

namespace derail::scenarios::piping {
namespace {

using ::testing::StartsWith;
using Events = std::vector<broker::Event>;
using Values = std::map<std::string, std::string>;

TEST(Pipeline, CatchesWrongRecordsInASink) {
  PipelineParts parts;
  parts.sinks.write_file = [](Disk disk, const std::string& path, const std::string& scratch,
                              std::string_view bytes) {
    std::string garbled(bytes);
    garbled.back() = '?';
    return sinking::replace_file(disk, path, scratch, garbled);
  };
  EXPECT_THAT(first_failure(pipeline, parts, {{"storage", "disk"}}, 20),
              StartsWith("the sinks hold what the gateways delivered: wrong records in a sink"));
}

TEST(Pipeline, TakesAUsersBridge) {
  PipelineParts parts;
  parts.add_bridge = [](World& world, std::uint32_t gateway, const BrokerService& service,
                        const routing::Deployment& routers, const brokering::SubscriberRole& role) {
    if (gateway == 0) return add_usual_bridge(world, gateway, service, routers, role);
    world.add_node(world.name_of(routers.options.sources[gateway]), [](Node&) {});
  };
  EXPECT_THAT(first_failure(pipeline, parts, {{"storage", "memory"}}, 20),
              StartsWith("the sinks hold what the gateways delivered: entry never arrives"));
}

struct NotesTries : broker::ForwardingBroker {
  NotesTries(std::unique_ptr<Broker> inner, Events& into)
      : ForwardingBroker(std::move(inner)), tries(into) {}

  broker::Outcome<broker::Published> publish(const broker::Event& event) override {
    tries.push_back(event);
    return ForwardingBroker::publish(event);
  }

  Events& tries;
};

Values contents_of(const Topic& topic) {
  Values values;
  for (std::uint32_t gateway = 0; gateway < gateways; ++gateway) {
    for (std::uint32_t index = 0; const std::string& event : topic[gateway]) {
      values[Entry{gateway, index++}.key()] = event;
    }
  }
  return values;
}

struct MakesRows : router::Projection {
  [[nodiscard]] std::vector<router::TypeCode> observes() const override { return {{}}; }
  [[nodiscard]] std::optional<router::Position> last_applied() const override { return {}; }
  router::Status on_event(const router::Event& event, const router::Context& /*context*/) override {
    const Entry entry = Entry::parse(event.payload.bytes());
    rows.put(static_cast<projector::RowId>(event.position.tick), {entry.key(), entry.event});
    return {};
  }

  projector::ReferenceProjector rows{1, 0};
};

/// What the reference broker, router and projector make of these tries, with no faults.
Values through_reference_models(const Events& tries) {
  if (tries.empty()) return {};
  const std::string type(tries.front().type());
  broker::ReferenceBroker log([] { return broker::Instant(); });
  EXPECT_TRUE(log.register_type({.type = type}));
  for (const broker::Event& event : tries) EXPECT_TRUE(log.publish(event));
  const std::string reader = log.subscribe({.type = type, .from_cursor = "0"}).value().id;
  const broker::Batch batch = log.poll(reader, tries.size()).value();

  const auto table = std::make_shared<MakesRows>();
  router::ReferenceRouter active;
  active.register_projection(table);
  EXPECT_TRUE(active.promote_to_active());
  for (const auto& [cursor, event] : batch.events) {
    const router::Payload payload{std::string(event.data())};
    EXPECT_TRUE(active.dispatch({{cursor.value, 0}, {}, payload}, {}));
  }

  EXPECT_TRUE(table->rows.project(tries.size(), 0, {}));
  Values values;
  for (const auto& [key, item] : table->rows.feed()) values[key] = item.value;
  return values;
}

// The reference models are quadratic, so the law compares with a copy of the logs. This shows
// that the two agree.
TEST(Pipeline, EndsAsTheReferenceModelsDo) {
  std::size_t entries = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Events tries;
    Values settled;
    std::optional<Store<Topic>> topic;
    PipelineParts parts;
    parts.add_warehouse = [&](World& world, std::string_view name, const WarehouseLinks& links) {
      topic = links.topic;
      return PipelineParts::add_as_warehouse<Warehouse>(world, name, links);
    };
    parts.broker.open_broker = [&](const broker::Settings& settings,
                                   const broker::Environment& environment)
        -> broker::Outcome<std::unique_ptr<broker::Broker>> {
      auto inner = broker::open_broker(settings, environment);
      if (!inner) return inner;
      return std::make_unique<NotesTries>(std::move(*inner), tries);
    };
    const auto setup = [&](World& world) {
      pipeline(world, parts);
      world.eventually("the topic is read", [&] {
        settled = contents_of(topic->peek());
        return true;
      });
    };
    ASSERT_EQ(
        testing::failure_text(run_seed(setup, {{"faults.damage", "off"}}, find_strategy(), seed)),
        "")
        << seed;
    EXPECT_EQ(settled, through_reference_models(tries)) << "seed " << seed;
    entries += settled.size();
  }
  EXPECT_GT(entries, 100);
}

}  // namespace
}  // namespace derail::scenarios::piping
