// Faulty hand-overs between sound components.

#include <derail/scenarios/pipeline/pipeline.hpp>

namespace derail::scenarios::piping {
namespace {

DERAIL_BUG(pipeline, cursor_before_publish, world,
           "a relay saves its cursor before the broker has accepted the entry") {
  pipeline(world, {.run_relay = [](Node& self, RelayLinks& links) {
             const std::optional<std::uint32_t> start = links.load_cursor();
             if (!start) self.restart(20ms);
             for (std::uint32_t index = *start;; ++index) {
               const Entry entry = await_entry(self, links, index);
               static_cast<void>(links.save_cursor(index + 1));
               links.publish(entry);
             }
           }});
}

DERAIL_BUG(pipeline, relay_starts_over, world,
           "a relay that cannot read its cursor publishes the whole log again") {
  pipeline(world, {.run_relay = [](Node& self, RelayLinks& links) {
             for (std::uint32_t index = links.load_cursor().value_or(0);; ++index) {
               links.publish(await_entry(self, links, index));
               static_cast<void>(links.save_cursor(index + 1));
             }
           }});
}

DERAIL_BUG(pipeline, stale_answer_taken, world,
           "a router takes the warehouse's answer about an earlier entry for this one's") {
  pipeline(world, {.hand_over = [](Node& self, Address warehouse, const Entry& entry,
                                   Duration patience) -> router::Status {
             self.send(warehouse, Put{entry});
             if (self.receive<Stored>(patience)) return {};
             return fail(router::Storage{"the warehouse is silent"});
           }});
}

struct AppendsBlindly : Warehouse {
  using Warehouse::Warehouse;

  void export_entries(std::uint32_t gateway) override {
    const auto at_the_end = [](Topic& partitions, const Entry& added) {
      partitions[added.gateway].push_back(added.event);
    };
    for (std::uint32_t index = await_topic_end(gateway);; ++index) {
      const Entry entry = await_in_feed(gateway, index);
      while (!links_.topic.write("append", at_the_end, entry)) self_.sleep(20ms);
    }
  }
};

DERAIL_BUG(pipeline, append_retried_blindly, world,
           "an append that was reported failed is tried again, with no check of its offset") {
  pipeline(world, {.add_warehouse = PipelineParts::add_as_warehouse<AppendsBlindly>});
}

}  // namespace
}  // namespace derail::scenarios::piping
