// What a guest can learn of its machine. The answers are the same on every host.

#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/world/nodes/internal/process.hpp>

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <algorithm>

namespace derail::kernel {
namespace {

constexpr std::uint64_t all_cores = (1 << guest_cores) - 1;

const Thread& thread_named(const Thread& caller, int id) {
  const Thread* const found = id == 0 ? &caller : caller.kernel.find_thread(Pid(id));
  if (found == nullptr) throw CallError{ESRCH};
  return *found;
}

void require_thread(const Thread& caller, int id) {
  if (id < 0) throw CallError{EINVAL};
  thread_named(caller, id);
}

bool is_real_time_policy(int policy) {
  if (policy == SCHED_FIFO || policy == SCHED_RR) return true;
  if (policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE) return false;
  throw CallError{EINVAL};
}

}  // namespace

Result sys_uname(Thread& thread, Pointer names) {
  utsname all{.sysname = "Linux", .version = "#1 SMP", .machine = "x86_64", .domainname = "(none)"};
  thread.kernel.node.name().copy(all.nodename, sizeof all.nodename - 1);
  guest_release.copy(all.release, sizeof all.release - 1);
  thread.memory().write(names, all);
  return 0;
}

Result sys_sysinfo(Thread& thread, Pointer facts) {
  struct sysinfo all{};
  all.uptime = thread.kernel.clock.monotonic() / 1s;
  all.totalram = guest_memory;
  all.freeram = guest_memory / 2;
  all.procs = static_cast<std::uint16_t>(thread.kernel.thread_count());
  all.mem_unit = 1;
  thread.memory().write(facts, all);
  return 0;
}

Result sys_getrandom(Thread& thread, Pointer bytes, std::size_t size, unsigned flags) {
  constexpr std::size_t most_at_once = 32 << 20;
  if ((flags & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE)) != 0) return -EINVAL;
  std::string random(std::min(size, most_at_once), '\0');
  thread.kernel.fill_randomly(random.data(), random.size());
  thread.memory().write_bytes(bytes, random);
  return std::ssize(random);
}

// Every page is said to be in memory. A real msync that does nothing tells whether all are mapped.
Result sys_mincore(Thread& thread, Pointer start, std::size_t size, Pointer pages) {
  if (const Result error = thread.real.call(SYS_msync, {start.address, size, MS_ASYNC}))
    return error;
  thread.memory().write_bytes(pages, std::string((size + page_size - 1) / page_size, 1));
  return 0;
}

// One thread runs at a time, so each has passed a barrier already.
Result sys_membarrier(Thread& /*thread*/, int command) {
  constexpr int offered = (MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE << 1) - 1;
  if (command == MEMBARRIER_CMD_QUERY) return offered;
  return (command & ~offered) == 0 ? 0 : -EINVAL;
}

Result sys_getcpu(Thread& thread, Pointer core, Pointer memory_node) {
  thread.memory().write_if_wanted(core, 0U);
  thread.memory().write_if_wanted(memory_node, 0U);
  return 0;
}

Result sys_sched_yield(Thread& thread) {
  thread.mark_idle();
  return 0;
}

Result sys_sched_getaffinity(Thread& thread, int id, unsigned size, Pointer cores) {
  const std::uint64_t allowed = all_cores & thread_named(thread, id).process.allowed_cores;
  if (size == 0 || size % sizeof allowed != 0) return -EINVAL;
  thread.memory().write(cores, allowed);
  return sizeof allowed;
}

// The choice is only remembered, and for the whole process.
Result sys_sched_setaffinity(Thread& thread, int id, unsigned size, Pointer cores) {
  Process& process = thread_named(thread, id).process;
  const std::uint64_t wanted = size > 0 ? thread.memory().read<std::uint8_t>(cores) : 0;
  if ((wanted & all_cores) == 0) return -EINVAL;
  process.allowed_cores = wanted;
  return 0;
}

Result sys_sched_getscheduler(Thread& thread, int id) {
  require_thread(thread, id);
  return SCHED_OTHER;
}

Result sys_sched_rr_get_interval(Thread& thread, int id, Pointer interval) {
  require_thread(thread, id);
  thread.memory().write(interval, timespec{});
  return 0;
}

Result sys_sched_getparam(Thread& thread, int id, Pointer priority) {
  require_thread(thread, id);
  thread.memory().write(priority, 0);
  return 0;
}

Result sys_sched_setscheduler(Thread& thread, int id, int policy) {
  require_thread(thread, id);
  return is_real_time_policy(policy & ~SCHED_RESET_ON_FORK) ? -EPERM : 0;
}

Result sys_sched_get_priority_min(Thread& /*thread*/, int policy) {
  return is_real_time_policy(policy) ? 1 : 0;
}

Result sys_sched_get_priority_max(Thread& /*thread*/, int policy) {
  return is_real_time_policy(policy) ? 99 : 0;
}

// Niceness changes nothing. It is kept for the caller's process, whomever the call names.
Result sys_getpriority(Thread& thread) { return 20 - thread.process.niceness; }

Result sys_setpriority(Thread& thread, int /*which*/, int /*id*/, int niceness) {
  if (niceness < 0) return -EACCES;
  thread.process.niceness = std::min(niceness, 19);
  return 0;
}

}  // namespace derail::kernel
