// Faulty hand-overs between sound components.

#include <derail/scenarios/pipeline/pipeline.hpp>

namespace derail::scenarios::piping {
namespace {

struct SavesCursorFirst : Joints {
  void relay(const std::function<void()>& publish,
             const std::function<void()>& save_cursor) const override {
    save_cursor();
    publish();
  }
};

DERAIL_BUG(pipeline, cursor_before_publish, world,
           "a relay saves its cursor before the broker has accepted the entry") {
  pipeline(world, {.joints = std::make_shared<SavesCursorFirst>()});
}

struct TakesAnyAnswer : Joints {
  [[nodiscard]] bool is_stored(const Entry& /*asked*/,
                               const std::optional<Entry>& answer) const override {
    return answer.has_value();
  }
};

DERAIL_BUG(pipeline, stale_answer_taken, world,
           "a router takes the warehouse's answer about an earlier entry for this one's") {
  pipeline(world, {.joints = std::make_shared<TakesAnyAnswer>()});
}

struct AppendsBlindly : Joints {
  [[nodiscard]] bool append(Store<Topic> topic, const Entry& entry) const override {
    const auto at_the_end = [](Topic& partitions, const Entry& added) {
      partitions[added.gateway].push_back(added.event);
    };
    return topic.write("append", at_the_end, entry).has_value();
  }
};

DERAIL_BUG(pipeline, append_retried_blindly, world,
           "an append that was reported failed is tried again, with no check of its offset") {
  pipeline(world, {.joints = std::make_shared<AppendsBlindly>()});
}

}  // namespace
}  // namespace derail::scenarios::piping
