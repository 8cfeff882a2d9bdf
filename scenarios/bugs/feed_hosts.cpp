// Faulty hosts and writers around sound stores and projectors.

#include <derail/scenarios/feed/feed.hpp>
#include <derail/scenarios/feed/host.hpp>

namespace derail::scenarios::feed_host_bugs {
namespace {

struct RejectsOnAnyError {
  RejectsOnAnyError(Node& self, const FeedSystem* system) : host(self, *system) {
    self.spawn("writes", [this, &self] {
      while (true) {
        const auto [write, writer] = self.receive<feeding::Write>();
        const auto number = host.put(write.row_id(), write.content(self.name_of(writer)));
        self.send(writer, feeding::Written{.id = write.id, .too_large = !number});
      }
    });
  }

  FeedHost host;
};

DERAIL_BUG(feed, any_error_rejects, world,
           "the host rejects a write for good after an error that would have passed") {
  FeedParts parts;
  parts.host_with<RejectsOnAnyError>();
  feed(world, parts);
}

DERAIL_BUG(feed, any_answer_acknowledges, world,
           "a writer takes a late answer to an earlier write for this one's") {
  feed(world, {.send_write = [](Node& self, Address host, const feeding::Write& write) {
         for (Duration patience = 50ms;; patience = std::min<Duration>(2 * patience, 1min)) {
           self.send(host, write);
           if (const auto answer = self.receive<feeding::Written>(patience)) {
             return !answer->message.too_large;
           }
         }
       }});
}

}  // namespace
}  // namespace derail::scenarios::feed_host_bugs
