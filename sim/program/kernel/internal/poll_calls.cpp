// poll and select. The second is turned into the first.

#include <derail/sim/program/kernel/internal/calls.hpp>

#include <poll.h>

#include <algorithm>
#include <list>

namespace derail::kernel {
namespace {

// Sets what each request has found, and gives how many have found something.
int scan_requests(const Thread& thread, std::span<pollfd> requests) {
  constexpr Events always_ready = POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM;
  int found = 0;
  for (pollfd& request : requests) {
    const OpenFilePtr file = thread.process.descriptors.find(request.fd);
    if (file == nullptr || (file->flags & O_PATH) != 0) {
      request.revents = request.fd < 0 ? 0 : POLLNVAL;
    } else {
      request.revents = static_cast<short>(file->readiness(thread).value_or(always_ready) &
                                           (request.events | POLLERR | POLLHUP));
    }
    found += request.revents != 0 ? 1 : 0;
  }
  return found;
}

// Waits until `count` gives more than zero, and gives that. No handler lets such a call restart.
template <class Count>
Result await_requests(Thread& thread, std::span<const pollfd> requests, Time deadline,
                      Count count) {
  Result found = count();
  if (found > 0) return found;
  std::vector<OpenFilePtr> files;
  std::list<Watch> watches;
  for (const pollfd& request : requests) {
    if (OpenFilePtr file = thread.process.descriptors.find(request.fd)) {
      watches.emplace_back(file->waiters(), [&](Events /*events*/) { thread.wake(); });
      files.push_back(std::move(file));
    }
  }
  const auto has_found = [&] {
    found = count();
    return found > 0;
  };
  return thread.wait(has_found, deadline) == interrupted ? -EINTR : found;
}

Result poll_until(Thread& thread, Pointer address, unsigned count, Time deadline) {
  if (std::cmp_greater(count, thread.process.descriptors.limit())) return -EINVAL;
  auto requests = thread.memory().read_array<pollfd>(address, count);
  const Result result =
      await_requests(thread, requests, deadline, [&] { return scan_requests(thread, requests); });
  thread.memory().write(address, requests.data(), count * sizeof(pollfd));
  return result;
}

/// One of select's three sets.
struct DescriptorSet {
  Pointer address;
  short asks, accepts;
  std::vector<std::uint8_t> bits = {};

  [[nodiscard]] bool has(int number) const { return (bits[number / 8] >> number % 8 & 1) != 0; }
};

Result select_until(Thread& thread, int count, std::array<Pointer, 3> addresses, Time deadline) {
  if (count < 0) return -EINVAL;
  // Linux looks no further than its table of descriptors, which has room for at least 64.
  const std::size_t table_size =
      std::max<std::size_t>(thread.process.descriptors.entries().size(), 64);
  count = static_cast<int>(std::min<std::size_t>(count, table_size));
  const std::size_t set_size = (static_cast<std::size_t>(count) + 63) / 64 * 8;
  std::array<DescriptorSet, 3> sets{{{addresses[0], POLLIN, POLLIN | POLLHUP | POLLERR},
                                     {addresses[1], POLLOUT, POLLOUT | POLLERR},
                                     {addresses[2], POLLPRI, POLLPRI}}};
  for (DescriptorSet& set : sets) {
    set.bits.resize(set_size);
    if (set.address) thread.memory().read(set.address, set.bits.data(), set_size);
  }

  std::vector<pollfd> requests;
  for (int number = 0; number < count; ++number) {
    int events = 0;
    for (const DescriptorSet& set : sets) events |= set.has(number) ? set.asks : 0;
    if (events == 0) continue;
    if (thread.process.descriptors.find(number) == nullptr) return -EBADF;
    requests.push_back({number, static_cast<short>(events), 0});
  }

  const Result result = await_requests(thread, requests, deadline, [&] {
    scan_requests(thread, requests);
    int found = 0;
    for (DescriptorSet& set : sets) {
      std::ranges::fill(set.bits, 0);
      for (const pollfd& request : requests) {
        if ((request.events & set.asks) == 0) continue;
        if ((request.revents & (set.accepts | POLLNVAL)) == 0) continue;
        set.bits[request.fd / 8] |= 1 << request.fd % 8;
        ++found;
      }
    }
    return found;
  });
  for (const DescriptorSet& set : sets) {
    if (result >= 0 && set.address) thread.memory().write(set.address, set.bits.data(), set_size);
  }
  return result;
}

// These calls store the time that is left, and do not mind if the timeout is in read-only memory.
template <class Value>
void store_time_left(const Thread& thread, Pointer timeout, const Value& left) {
  if (timeout) thread.memory().write_some(timeout, &left, sizeof left);
}

}  // namespace

Result sys_poll(Thread& thread, Pointer requests, unsigned count, int milliseconds) {
  return poll_until(thread, requests, count,
                    thread.kernel.clock.deadline(timeout_of_milliseconds(milliseconds)));
}

Result sys_ppoll(Thread& thread, Pointer requests, unsigned count, Pointer timeout, Pointer mask) {
  const Clock& clock = thread.kernel.clock;
  const Time deadline = clock.deadline(timeout_at(thread.memory(), timeout));
  set_mask_of_call(thread, mask);
  const Result result = poll_until(thread, requests, count, deadline);
  store_time_left(thread, timeout, as_timespec(clock.until(deadline)));
  return result;
}

Result sys_select(Thread& thread, int count, Pointer readers, Pointer writers, Pointer urgent,
                  Pointer timeout) {
  const Clock& clock = thread.kernel.clock;
  Time deadline = never;
  if (timeout) {
    // Here alone, the microseconds may come to more than a second.
    const auto [seconds, microseconds] = thread.memory().read<timeval>(timeout);
    const time_t whole = std::min<time_t>(seconds, INT32_MAX) + microseconds / 1'000'000;
    deadline = clock.deadline(checked_duration(timeval{whole, microseconds % 1'000'000}));
  }
  const Result result = select_until(thread, count, {readers, writers, urgent}, deadline);
  store_time_left(thread, timeout, as_timeval(clock.until(deadline)));
  return result;
}

Result sys_pselect6(Thread& thread, int count, Pointer readers, Pointer writers, Pointer urgent,
                    Pointer timeout, Pointer mask_and_size) {
  const Clock& clock = thread.kernel.clock;
  const Time deadline = clock.deadline(timeout_at(thread.memory(), timeout));
  if (mask_and_size) set_mask_of_call(thread, thread.memory().read<Pointer>(mask_and_size));
  const Result result = select_until(thread, count, {readers, writers, urgent}, deadline);
  store_time_left(thread, timeout, as_timespec(clock.until(deadline)));
  return result;
}

}  // namespace derail::kernel
