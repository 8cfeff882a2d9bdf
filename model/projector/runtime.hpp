#pragma once

#include <derail/model/projector/projector.hpp>
#include <derail/model/projector/stores.hpp>

#include <functional>
#include <stop_token>

namespace derail::projector {

/// Holds all that a Runtime uses of the outside world.
struct Host {
  std::function<Timestamp()> now;
  std::function<void(std::chrono::milliseconds)> sleep;
  /// This is told of each failure, with the projector's id or, for pruning, "runtime".
  std::function<void(std::string_view id, const Error&)> report;
};

/// Returns a host that reads the system clock, really sleeps, and prints failures to standard
/// error.
Host system_host();

struct RuntimeOptions {
  std::size_t limit = 256;
  std::chrono::milliseconds idle_sleep{200};
  std::chrono::milliseconds prune_interval{5000};
};

/// Drives all the projectors of one hot store, and prunes what all have consumed.
class Runtime {
 public:
  /// The hot store must outlive the runtime. Without projectors, nothing is ever pruned.
  Runtime(HotStore& hot_store, std::vector<std::shared_ptr<Projector>> projectors, Host host,
          RuntimeOptions options = {});

  /// Gives each projector one pass, prunes if that is due, and sleeps if no pass consumed a row.
  /// A failed pass consumed none, so a store that is down is not called in a tight loop.
  void step();

  /// Steps until asked to stop.
  void run(const std::stop_token& stop);

 private:
  void prune_if_due();

  HotStore& hot_store_;
  std::vector<std::shared_ptr<Projector>> projectors_;
  Host host_;
  RuntimeOptions options_;
  Timestamp last_prune_;
};

}  // namespace derail::projector
