#include <derail/sim/program/files/internal/calls.hpp>
#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/files/internal/system_v.hpp>

#include <fmt/format.h>

namespace derail::kernel {
namespace {

// These are Linux's defaults.
constexpr int largest_semaphore = 32767, largest_set = 32000;
constexpr std::size_t most_operations = 500;

/// Makes all the operations or none. Gives nothing if the caller must wait.
std::optional<Result> try_operations(SemaphoreSet& set, std::span<const sembuf> operations,
                                     Pid caller) {
  std::map<std::size_t, int> values;
  for (const auto [index, change, flags] : operations) {
    if (index >= set.size) return -EFBIG;
    int& value = values.try_emplace(index, set.semaphores[index].value).first->second;
    if (change == 0 ? value != 0 : value + change < 0) {
      return (flags & IPC_NOWAIT) != 0 ? std::optional<Result>(-EAGAIN) : std::nullopt;
    }
    value += change;
    if (value > largest_semaphore) return -ERANGE;
  }
  for (const auto [index, change, flags] : operations) {
    SemaphoreSet::Semaphore& semaphore = set.semaphores[index];
    semaphore.value += change;
    semaphore.last_user = caller;
    if ((flags & SEM_UNDO) != 0) semaphore.to_undo[caller] -= change;
  }
  return 0;
}

Result set_values(Thread& thread, std::span<SemaphoreSet::Semaphore> semaphores,
                  const auto& values) {
  const auto is_valid = [](int value) { return value >= 0 && value <= largest_semaphore; };
  if (!std::ranges::all_of(values, is_valid)) return -ERANGE;
  for (std::size_t i = 0; i < values.size(); ++i) semaphores[i] = {values[i], thread.process.pid};
  thread.kernel.files->semaphores->changes.notify();
  return 0;
}

}  // namespace

void SemaphoreSets::undo_for(Pid process) {
  for (auto& [id, set] : objects) {
    for (SemaphoreSet::Semaphore& semaphore : set.semaphores) {
      const auto undone = semaphore.to_undo.extract(process);
      if (undone.empty()) continue;
      semaphore.value = std::clamp(semaphore.value + undone.mapped(), 0, largest_semaphore);
      changes.notify();
    }
  }
}

Result sys_semget(Thread& thread, int key, int count, int flags) {
  if (count < 0) return -EINVAL;
  const auto size = static_cast<std::uint64_t>(count);
  return thread.kernel.files->semaphores->find_or_make(key, size, largest_set, flags, [&] {
    return SemaphoreSet{size, std::vector<SemaphoreSet::Semaphore>(size)};
  });
}

Result sys_semtimedop(Thread& thread, int id, Pointer operations, std::uint64_t count,
                      Pointer timeout) {
  SemaphoreSets& sets = *thread.kernel.files->semaphores;
  if (count == 0 || !sets.objects.contains(id)) return -EINVAL;
  if (count > most_operations) return -E2BIG;
  const auto wanted = thread.memory().read_array<sembuf>(operations, count);
  const Clock& clock = thread.kernel.clock;
  const Time deadline =
      timeout ? clock.after(checked_duration(thread.memory().read<timespec>(timeout))) : never;
  std::optional<Result> result;
  const auto is_done = [&] {
    if (result) return true;
    result = sets.objects.contains(id) ? try_operations(sets.at(id), wanted, thread.process.pid)
                                       : -EIDRM;
    return result.has_value();
  };
  const Result waited = thread.wait(sets.changes, is_done, deadline);
  if (!result) return waited == interrupted ? -EINTR : -EAGAIN;
  if (*result != 0) return *result;
  sets.at(id).last_operation = clock.wall() / 1s;
  sets.changes.notify();
  return 0;
}

Result sys_semctl(Thread& thread, int id, int index, int command, std::uint64_t argument) {
  SemaphoreSets& sets = *thread.kernel.files->semaphores;
  SemaphoreSet& set = sets.at(id);
  const Memory& memory = thread.memory();
  const auto chosen = [&]() -> SemaphoreSet::Semaphore& {
    if (index < 0 || index >= std::ssize(set.semaphores)) throw CallError{EINVAL};
    return set.semaphores[index];
  };
  semid_ds about{};
  std::vector<std::uint16_t> values;
  switch (command) {
    case GETVAL: return chosen().value;
    case GETPID: return number_of(chosen().last_user);
    case SETVAL: return set_values(thread, {&chosen(), 1}, std::array{static_cast<int>(argument)});
    case SETALL:
      return set_values(thread, set.semaphores,
                        memory.read_array<std::uint16_t>({argument}, set.size));
    case GETALL:
      for (const auto& one : set.semaphores)
        values.push_back(static_cast<std::uint16_t>(one.value));
      memory.write({argument}, values.data(), values.size() * sizeof values[0]);
      return 0;
    case IPC_STAT:
      about.sem_perm = set.permissions;
      about.sem_nsems = set.size;
      about.sem_otime = set.last_operation;
      memory.write({argument}, about);
      return 0;
    case IPC_SET:
      set.permissions.mode = memory.read<ipc_perm>({argument}).mode & ACCESSPERMS;
      return 0;
    case IPC_RMID:
      sets.objects.erase(id);
      sets.changes.notify();
      return 0;
    default: thread.kernel.owner.lacks(fmt::format("semctl command {}", command)); return -EINVAL;
  }
}

}  // namespace derail::kernel
