// Who a guest is, and what it may use. It is one user for good, with no privileges.

#include <derail/sim/program/kernel/internal/calls.hpp>

#include <linux/capability.h>

namespace derail::kernel {
namespace {

constexpr unsigned unchanged_id = ~0U;

}  // namespace

Result sys_setuid(Thread& /*thread*/, unsigned id) {
  if (id == unchanged_id) return -EINVAL;
  return id == guest_user ? 0 : -EPERM;
}

Result sys_setreuid(Thread& thread, unsigned real, unsigned effective) {
  return sys_setresuid(thread, real, effective, unchanged_id);
}

Result sys_setresuid(Thread& /*thread*/, unsigned real, unsigned effective, unsigned saved) {
  for (const unsigned id : {real, effective, saved}) {
    if (id != guest_user && id != unchanged_id) return -EPERM;
  }
  return 0;
}

Result sys_getresuid(Thread& thread, Pointer real, Pointer effective, Pointer saved) {
  for (const Pointer id : {real, effective, saved}) thread.memory().write(id, guest_user);
  return 0;
}

Result sys_getgroups(Thread& thread, int room, Pointer groups) {
  if (room < 0) return -EINVAL;
  if (room > 0) thread.memory().write(groups, guest_user);
  return 1;
}

// A caller that names no version is told the current one.
Result sys_capget(Thread& thread, Pointer header, Pointer capabilities) {
  const auto version = thread.memory().read<std::uint32_t>(header);
  if (version == _LINUX_CAPABILITY_VERSION_1) {
    thread.memory().write_if_wanted(capabilities, __user_cap_data_struct{});
  } else if (version == _LINUX_CAPABILITY_VERSION_2 || version == _LINUX_CAPABILITY_VERSION_3) {
    thread.memory().write_if_wanted(capabilities, std::array<__user_cap_data_struct, 2>{});
  } else {
    thread.memory().write<std::uint32_t>(header, _LINUX_CAPABILITY_VERSION_3);
    if (capabilities) return -EINVAL;
  }
  return 0;
}

// A guest has no capabilities, so all that it may do is drop them.
Result sys_capset(Thread& thread, Pointer header, Pointer capabilities) {
  const bool is_short = thread.memory().read<std::uint32_t>(header) == _LINUX_CAPABILITY_VERSION_1;
  const std::string sets =
      thread.memory().read_bytes(capabilities, (is_short ? 1 : 2) * sizeof(__user_cap_data_struct));
  return sets.find_first_not_of('\0') == std::string::npos ? 0 : -EPERM;
}

Result sys_getrlimit(Thread& thread, unsigned resource, Pointer limit) {
  return sys_prlimit(thread, 0, resource, {}, limit);
}

Result sys_setrlimit(Thread& thread, unsigned resource, Pointer limit) {
  return sys_prlimit(thread, 0, resource, limit, {});
}

Result sys_prlimit(Thread& thread, int id, unsigned resource, Pointer limit, Pointer old) {
  Process& process = process_named(thread, id);
  if (resource >= process.limits.size()) return -EINVAL;
  const rlimit present = process.limits[resource];
  if (limit) {
    const auto wanted = thread.memory().read<rlimit>(limit);
    if (wanted.rlim_cur > wanted.rlim_max) return -EINVAL;
    if (wanted.rlim_max > present.rlim_max) return -EPERM;
    process.limits[resource] = wanted;
  }
  thread.memory().write_if_wanted(old, present);
  return 0;
}

}  // namespace derail::kernel
