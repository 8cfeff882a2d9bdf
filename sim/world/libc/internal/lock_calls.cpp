// Mutexes, condition variables, semaphores and their kin block a task, and not the thread.

#include <derail/sim/world/libc/internal/libc.hpp>

#include <pthread.h>
#include <semaphore.h>

#include <climits>
#include <memory>
#include <mutex>
#include <tuple>

namespace derail::detail {

void link_lock_calls() {}

namespace {

using Again = LockType::Again;

const LockType& mutex_type(const void* mutex);
const LockType& reader_type();
const LockType& writer_type();
const LockType& spin_type();
const LockType& once_type();

// A law may look into a component whose lock a blocked task holds. It cannot wait, and goes ahead.
bool is_held_by_a_task(const void* lock) {
  return Libc::of_run() != nullptr && Libc::of_run()->waits.is_held(lock);
}

DERAIL_INLINE bool take_at_once(void* lock, const LockType& type) {
  Libc* const libc = Libc::of_node();
  return libc != nullptr && !libc->needs_real_locks() && libc->waits.acquire_at_once(lock, type);
}

DERAIL_INLINE bool release_at_once(const void* lock) {
  Libc* const libc = Libc::of_node();
  return libc != nullptr && libc->waits.release_at_once(lock);
}

[[gnu::noinline]] int take_lock(void* lock, const LockType& type, Duration timeout,
                                const LibcCall& call) {
  if (Libc* const libc = Libc::of_node()) return libc->waits.acquire(lock, type, timeout, call);
  if (timeout == Waits::only_try) return is_held_by_a_task(lock) ? EBUSY : type.try_lock(lock);
  return is_held_by_a_task(lock) ? 0 : type.lock(lock);
}

[[gnu::noinline]] int release_lock(void* lock, int (*real_unlock)(void*)) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr) return is_held_by_a_task(lock) ? 0 : real_unlock(lock);
  const std::optional<int> error = libc->waits.release(lock);
  return error ? *error : real_unlock(lock);
}

// Only a real wait can be ended by a real thread.
Libc* simulator_of_waits() {
  Libc* const libc = Libc::of_node();
  return libc != nullptr && !libc->allows(Escape::thread) ? libc : nullptr;
}

int wake_tasks(const void* address, int most) {
  return Libc::of_run() != nullptr ? Libc::of_run()->waits.wake(address, most) : 0;
}

int await_condition(Libc& libc, void* condition, void* mutex, Duration timeout,
                    const LibcCall& call) {
  if (const int error = release_lock(mutex, mutex_type(mutex).unlock); error != 0) return error;
  const int error = libc.waits.wait(condition, "a condition variable", timeout, call);
  libc.waits.acquire(mutex, mutex_type(mutex), Waits::forever, call);
  return error;
}

// A post goes straight to a waiter if there is one, so a woken task has its token already.
int await_semaphore(Libc& libc, sem_t* semaphore, Duration timeout, const LibcCall& call) {
  const int before = errno;
  if (sem_trywait(semaphore) == 0) return 0;
  errno = before;
  const int error = libc.waits.wait(semaphore, "a semaphore", timeout, call);
  return error == 0 ? 0 : failed_with(error);
}

}  // namespace

// The macros give each kind of lock its three calls, and the two that take a deadline.

#define DERAIL_LOCK(name, try_name, type)                            \
  DERAIL_INTERPOSE(int, name, void* lock) {                          \
    if (take_at_once(lock, type)) return 0;                          \
    return take_lock(lock, type, Waits::forever, DERAIL_THIS_CALL);  \
  }                                                                  \
  DERAIL_INTERPOSE(int, try_name, void* lock) {                      \
    return take_lock(lock, type, Waits::only_try, DERAIL_THIS_CALL); \
  }

#define DERAIL_UNLOCK(name)                                             \
  DERAIL_INTERPOSE(int, name, void* lock) {                             \
    return release_at_once(lock) ? 0 : release_lock(lock, real_##name); \
  }

#define DERAIL_TIMED_LOCK(timed_name, clock_name, type)                                      \
  DERAIL_INTERPOSE(int, timed_name, void* lock, const timespec* deadline) {                  \
    Libc* const libc = Libc::of_node();                                                      \
    if (libc == nullptr) return real_##timed_name(lock, deadline);                           \
    return take_lock(lock, type, libc->until(CLOCK_REALTIME, *deadline), DERAIL_THIS_CALL);  \
  }                                                                                          \
  DERAIL_INTERPOSE(int, clock_name, void* lock, clockid_t clock, const timespec* deadline) { \
    Libc* const libc = Libc::of_node();                                                      \
    if (libc == nullptr) return real_##clock_name(lock, clock, deadline);                    \
    return take_lock(lock, type, libc->until(clock, *deadline), DERAIL_THIS_CALL);           \
  }

DERAIL_LOCK(pthread_mutex_lock, pthread_mutex_trylock, mutex_type(lock))
DERAIL_TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_clocklock, mutex_type(lock))
DERAIL_UNLOCK(pthread_mutex_unlock)

DERAIL_LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, reader_type())
DERAIL_LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, writer_type())
DERAIL_TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock, reader_type())
DERAIL_TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock, writer_type())
DERAIL_UNLOCK(pthread_rwlock_unlock)

DERAIL_LOCK(pthread_spin_lock, pthread_spin_trylock, spin_type())
DERAIL_UNLOCK(pthread_spin_unlock)

// Condition variables.

DERAIL_INTERPOSE(int, pthread_cond_wait, pthread_cond_t* condition, void* mutex) {
  Libc* const libc = simulator_of_waits();
  if (libc == nullptr) return real_pthread_cond_wait(condition, mutex);
  return await_condition(*libc, condition, mutex, Waits::forever, DERAIL_THIS_CALL);
}

DERAIL_INTERPOSE(int, pthread_cond_clockwait, pthread_cond_t* condition, void* mutex,
                 clockid_t clock, const timespec* deadline) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr) return real_pthread_cond_clockwait(condition, mutex, clock, deadline);
  const Duration timeout = libc->until(clock, *deadline);
  if (simulator_of_waits() != nullptr) {
    return await_condition(*libc, condition, mutex, timeout, DERAIL_THIS_CALL);
  }
  return libc->wait_really(timeout, [&](const timespec& end) {
    return real_pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &end);
  });
}

DERAIL_INTERPOSE(int, pthread_cond_timedwait, pthread_cond_t* condition, void* mutex,
                 const timespec* deadline) {
  if (Libc::of_node() == nullptr) return real_pthread_cond_timedwait(condition, mutex, deadline);
  // glibc keeps the clock of a condition variable in this bit, and has no call that tells it.
  const bool monotonic = (condition->__data.__wrefs & 2) != 0;
  return derail_pthread_cond_clockwait(condition, mutex,
                                       monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, deadline);
}

// Real threads may wait for the same condition.
DERAIL_INTERPOSE(int, pthread_cond_signal, pthread_cond_t* condition) {
  return wake_tasks(condition, 1) > 0 ? 0 : real_pthread_cond_signal(condition);
}

DERAIL_INTERPOSE(int, pthread_cond_broadcast, pthread_cond_t* condition) {
  wake_tasks(condition, INT_MAX);
  return real_pthread_cond_broadcast(condition);
}

// Semaphores and barriers.

DERAIL_INTERPOSE(int, sem_wait, sem_t* semaphore) {
  Libc* const libc = simulator_of_waits();
  if (libc == nullptr) return real_sem_wait(semaphore);
  return await_semaphore(*libc, semaphore, Waits::forever, DERAIL_THIS_CALL);
}

DERAIL_INTERPOSE(int, sem_clockwait, sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr) return real_sem_clockwait(semaphore, clock, deadline);
  const Duration timeout = libc->until(clock, *deadline);
  if (simulator_of_waits() != nullptr) {
    return await_semaphore(*libc, semaphore, timeout, DERAIL_THIS_CALL);
  }
  const int error = libc->wait_really(timeout, [&](const timespec& end) {
    return real_sem_clockwait(semaphore, CLOCK_MONOTONIC, &end) == 0 ? 0 : errno;
  });
  return error == 0 ? 0 : failed_with(error);
}

DERAIL_INTERPOSE(int, sem_timedwait, sem_t* semaphore, const timespec* deadline) {
  if (Libc::of_node() == nullptr) return real_sem_timedwait(semaphore, deadline);
  return derail_sem_clockwait(semaphore, CLOCK_REALTIME, deadline);
}

DERAIL_INTERPOSE(int, sem_post, sem_t* semaphore) {
  return wake_tasks(semaphore, 1) > 0 ? 0 : real_sem_post(semaphore);
}

DERAIL_INTERPOSE(int, pthread_barrier_wait, const unsigned* barrier) {
  Libc* const libc = simulator_of_waits();
  if (libc == nullptr) return real_pthread_barrier_wait(barrier);
  // glibc keeps the size of a barrier in its third word, and has no call that tells it.
  if (libc->waits.count_waiting(barrier) + 1 < barrier[2]) {
    return libc->waits.wait(barrier, "a barrier", Waits::forever, DERAIL_THIS_CALL);
  }
  libc->waits.wake(barrier, INT_MAX);
  return PTHREAD_BARRIER_SERIAL_THREAD;
}

// glibc's own would keep a list of the thread's frames, which tasks do not leave in order. So it is
// only told once the work is done. After a crash or an exception, the next caller tries again.
DERAIL_INTERPOSE(int, pthread_once, pthread_once_t* once, void (*work)()) {
  const auto is_new = [&] { return __atomic_load_n(once, __ATOMIC_ACQUIRE) == PTHREAD_ONCE_INIT; };
  Libc* const libc = Libc::of_node();
  if (libc == nullptr || !is_new()) return real_pthread_once(once, work);
#ifdef __GLIBCXX__
  // std::call_once passes its function in these, and other tasks run while this one waits.
  const std::pair argument{std::__once_callable, std::__once_call};
#endif
  libc->waits.acquire(once, once_type(), Waits::forever, DERAIL_THIS_CALL);
  const auto release = [libc](pthread_once_t* held) { libc->waits.release(held); };
  const std::unique_ptr<pthread_once_t, decltype(release)> held(once, release);
#ifdef __GLIBCXX__
  std::tie(std::__once_callable, std::__once_call) = argument;
#endif
  if (is_new()) work();
  return real_pthread_once(once, [] {});
}

namespace {

template <const auto& function>
int call_original(void* lock) {
  return function(lock);
}

template <const auto& lock, const auto& try_lock, const auto& unlock>
constexpr LockType lock_type(std::string_view name, Again again, bool shared = false) {
  return {name, again, shared, call_original<lock>, call_original<try_lock>, call_original<unlock>};
}

const LockType& mutex_type(const void* mutex) {
  constexpr auto type =
      lock_type<real_pthread_mutex_lock, real_pthread_mutex_trylock, real_pthread_mutex_unlock>;
  // These are the normal, recursive, error-checking and adaptive kinds, in glibc's order.
  static constexpr std::array types{
      type("a mutex", Again::waits, false), type("a mutex", Again::nests, false),
      type("a mutex", Again::fails, false), type("a mutex", Again::waits, false)};
  return types[static_cast<const pthread_mutex_t*>(mutex)->__data.__kind & 3];
}

const LockType& reader_type() {
  static constexpr LockType type =
      lock_type<real_pthread_rwlock_rdlock, real_pthread_rwlock_tryrdlock,
                real_pthread_rwlock_unlock>("a shared mutex", Again::fails, true);
  return type;
}

const LockType& writer_type() {
  static constexpr LockType type =
      lock_type<real_pthread_rwlock_wrlock, real_pthread_rwlock_trywrlock,
                real_pthread_rwlock_unlock>("a shared mutex", Again::fails);
  return type;
}

const LockType& spin_type() {
  static constexpr LockType type =
      lock_type<real_pthread_spin_lock, real_pthread_spin_trylock, real_pthread_spin_unlock>(
          "a spin lock", Again::waits);
  return type;
}

// One real mutex stands for all of them, and keeps apart the runs of several threads.
const LockType& once_type() {
  static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  static constexpr LockType type{.name = "a call_once",
                                 .lock = [](void*) { return real_pthread_mutex_lock(&mutex); },
                                 .unlock = [](void*) { return real_pthread_mutex_unlock(&mutex); }};
  return type;
}

}  // namespace
}  // namespace derail::detail
