#include <derail/scenarios/feed/feed.hpp>

namespace derail::scenarios {

DERAIL_SCENARIO(feed, world, "two projectors copy a hot store's changes into their feeds") {
  feed(world, {});
}

}  // namespace derail::scenarios
