#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/filter.hpp>

#include <string>

// What a broker's node and its clients say to each other.
namespace derail::scenarios::brokering {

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

}  // namespace derail::scenarios::brokering
