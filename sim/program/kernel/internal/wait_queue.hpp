#pragma once

#include <boost/intrusive/list.hpp>

#include <cstdint>
#include <functional>

namespace derail::kernel {

/// Some of EPOLLIN, EPOLLOUT and the others, which equal poll's.
using Events = std::uint32_t;
inline constexpr Events any_event = ~Events{0};

class WaitQueue;

/// Calls a function each time that a queue is notified, until either of them is destroyed. The
/// function must not block, and must not make or destroy a Watch.
class Watch : public boost::intrusive::list_base_hook<
                  boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  Watch(WaitQueue& queue, std::function<void(Events)> notified);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

 private:
  friend WaitQueue;
  std::function<void(Events)> notified_;
};

/// Those who wait for something to change: blocked threads, and epoll instances.
class WaitQueue {
 public:
  /// Tells them, in the order of their arrival. `events` are those that may have become true, and
  /// are an edge for EPOLLET. Any code may call this, inside the node or not.
  void notify(Events events = any_event) {
    for (const Watch& watch : watches_) watch.notified_(events);
  }

 private:
  friend Watch;
  boost::intrusive::list<Watch, boost::intrusive::constant_time_size<false>> watches_;
};

inline Watch::Watch(WaitQueue& queue, std::function<void(Events)> notified)
    : notified_(std::move(notified)) {
  queue.watches_.push_back(*this);
}

}  // namespace derail::kernel
