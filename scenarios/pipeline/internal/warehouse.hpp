#pragma once

#include <derail/scenarios/feed/host.hpp>
#include <derail/scenarios/pipeline/joints.hpp>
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

/// Makes a row of each entry that it is sent, and copies the feed to the topic in order. It
/// leaves an entry unanswered while too many before it wait, so a backlog stays in the broker.
class Warehouse {
 public:
  Warehouse(Node& self, const FeedSystem* system, Store<Topic> topic, const Joints* joints);

 private:
  [[noreturn]] void take_entries();
  [[noreturn]] void export_entries(std::uint32_t gateway);

  Node& self_;
  FeedHost host_;
  Store<Topic> topic_;
  const Joints& joints_;
  Signal stored_{self_};
  /// How many entries of each gateway the topic is known to have.
  std::array<std::uint32_t, gateways> exported_{};
};

/// Some records of a partition, as a sink's object holds them.
std::string records_of(const std::vector<std::string>& partition, sinking::Range range);

std::shared_ptr<const sinking::Source> as_source(Store<Topic> topic);

}  // namespace derail::scenarios::piping
