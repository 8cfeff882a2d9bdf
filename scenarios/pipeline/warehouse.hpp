#pragma once

#include <derail/scenarios/feed/host.hpp>
#include <derail/scenarios/pipeline/entry.hpp>
#include <derail/scenarios/sinks/sink.hpp>

#include <array>
#include <memory>

// The last stages: the node that has the hot store, and the topic that it exports its feed to.
namespace derail::scenarios::piping {

/// From a router's observer.
struct Put {
  Entry entry;
  [[nodiscard]] std::string describe() const { return entry.describe(); }
};

struct Stored {
  Entry entry;
  [[nodiscard]] std::string describe() const { return entry.key(); }
};

struct WarehouseLinks {
  const FeedSystem* feed;
  Store<Topic> topic;
  /// An entry is taken only if it is within so many of the next to be exported.
  std::uint32_t most_waiting;
};

/// Makes a row of each entry that it is sent, and copies the feed to the topic in order. It
/// leaves an entry unanswered while too many before it wait, so a backlog stays in the broker.
class Warehouse {
 public:
  Warehouse(Node& self, const WarehouseLinks& links);
  virtual ~Warehouse() = default;

 protected:
  /// The task of each connection to the hot store. It answers each Put with a Stored.
  virtual void take_entries();
  /// The task of each gateway.
  virtual void export_entries(std::uint32_t gateway);

  /// Blocks until it knows how many of the gateway's entries the topic has.
  std::uint32_t await_topic_end(std::uint32_t gateway);
  /// Blocks until the feed has that entry. All before it must have been exported.
  Entry await_in_feed(std::uint32_t gateway, std::uint32_t index);

  Node& self_;
  WarehouseLinks links_;
  FeedHost host_;

 private:
  Signal stored_{self_};
  /// How many entries of each gateway the topic is known to have.
  std::array<std::uint32_t, gateways> exported_{};
};

/// Some records of a partition, as a sink's object holds them.
std::string records_of(const std::vector<std::string>& partition, sinking::Range range);

std::shared_ptr<const sinking::Source> as_source(Store<Topic> topic);

}  // namespace derail::scenarios::piping
