#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/filter.hpp>
#include <derail/scenarios/pubsub/consumer.hpp>

#include <algorithm>
#include <concepts>
#include <string>
#include <vector>

// What a broker's node and its clients say to each other. Any message may be lost or repeated.
namespace derail::scenarios::brokering {

/// Gives an event's id or, if it has none, its data.
std::string event_name(const broker::Event& event);

struct Publish {
  int number;
  broker::Event event;

  [[nodiscard]] std::string describe() const;
};

struct Receipt {
  enum class Answer { accepted, rejected, try_again };

  int number;
  Answer answer;

  [[nodiscard]] std::string describe() const;
};

/// Asks for what follows a cursor. It is answered once there is something to say.
struct Fetch {
  broker::Cursor after;
  std::size_t max_events;
  const broker::Filter* filter;

  [[nodiscard]] std::string describe() const;
};

struct Fetched {
  broker::Cursor after;
  broker::Batch batch;
  /// All up to the batch's cursor has been pruned.
  bool expired = false;

  [[nodiscard]] std::string describe() const;
};

// The rest are for the consumer that the node keeps for the sender. A reply repeats the number of
// its request.

/// Asks for events. It is answered once there are some.
struct Pull {
  int number;
  std::size_t max_events;

  [[nodiscard]] std::string describe() const;
};

struct Events {
  int number;
  Pulled pulled;

  [[nodiscard]] std::string describe() const;
};

struct Acknowledge {
  /// It was in force when the events were sent.
  int seek;
  std::vector<broker::Cursor> events;

  bool operator==(const Acknowledge&) const = default;
  [[nodiscard]] std::string describe() const;
};

/// Says that the request is saved, or that a later seek has made it pointless.
struct Acknowledged {
  Acknowledge request;

  [[nodiscard]] std::string describe() const { return request.describe(); }
};

/// A client's seeks have rising numbers, so that a late copy of one changes nothing.
struct Seek {
  int number;
  Start start;

  [[nodiscard]] std::string describe() const;
};

struct Sought {
  int number;
};

/// Sends a request, ever less often, until a reply comes that `answers` it. Blocks.
template <class Reply, class Request>
Reply ask_broker(Node& self, Address server, const Request& request,
                 std::predicate<const Reply&> auto answers) {
  constexpr Duration first_patience = 100ms;
  constexpr Duration longest_patience = 10s;
  for (Duration patience = first_patience;; patience = std::min(2 * patience, longest_patience)) {
    self.send(server, request);
    const Time deadline = self.now() + patience;
    while (auto reply = self.receive<Reply>(std::max(deadline - self.now(), 0ns))) {
      if (answers(reply->message)) return std::move(reply->message);
    }
  }
}

}  // namespace derail::scenarios::brokering
