#include "check.hpp"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include <atomic>
#include <cerrno>
#include <thread>

namespace calls {

CHECK(threads, share_a_process) {
  const pid_t process = getpid();
  static thread_local int own = 1;
  int opened = -1;
  std::thread([&] {
    SHOW(getpid() == process && gettid() != process);
    own = 2;
    opened = file_with("a", "shared");
    SHOW(chdir(".."));
  }).join();
  SHOW(own);
  SHOW(take(opened));
  SHOW(access("a", F_OK));
}

CHECK(threads, contend_for_a_mutex) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, 4);
  int sum = 0;
  std::thread workers[4];
  for (std::thread& worker : workers) {
    worker = std::thread([&] {
      pthread_barrier_wait(&barrier);
      for (int round = 0; round < 20; ++round) {
        pthread_mutex_lock(&mutex);
        const int before = sum;
        sched_yield();
        sum = before + 1;
        pthread_mutex_unlock(&mutex);
      }
    });
  }
  for (std::thread& worker : workers) worker.join();
  SHOW(sum);
}

CHECK(threads, timed_waits) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&mutex);
  for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC}) {
    const timespec end = after(clock, 10);
    SHOW(error_name(pthread_cond_clockwait(&condition, &mutex, clock, &end)));
    SHOW(milliseconds_since(end, clock) >= 0);
  }
  std::thread([&] {
    const timespec end = after(CLOCK_REALTIME, 10);
    SHOW(error_name(pthread_mutex_timedlock(&mutex, &end)));
  }).join();
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  const timespec end = after(CLOCK_REALTIME, 10);
  SHOW(sem_timedwait(&semaphore, &end));
  const Interruptions interruptions;
  SHOW(sem_wait(&semaphore));
}

CHECK(threads, a_robust_mutex_outlives_its_owner) {
  pthread_mutexattr_t robust;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_t mutex;
  pthread_mutex_init(&mutex, &robust);
  std::thread([&] { pthread_mutex_lock(&mutex); }).join();
  const timespec end = after(CLOCK_REALTIME, 1000);
  SHOW(error_name(pthread_mutex_timedlock(&mutex, &end)));
}

CHECK(threads, cancelling_a_blocked_one) {
  Pipe silent;
  pthread_t thread{};
  const auto wait_for_ever = [](void* pipe) -> void* {
    take(static_cast<Pipe*>(pipe)->reader);
    return nullptr;
  };
  pthread_create(&thread, nullptr, wait_for_ever, &silent);
  nap();
  SHOW(error_name(pthread_tryjoin_np(thread, nullptr)));
  SHOW(pthread_cancel(thread));
  void* result = nullptr;
  SHOW(pthread_join(thread, &result));
  SHOW(result != nullptr);
}

CHECK(threads, any_of_them_ends_the_process) {
  SHOW(outcome(in_child([] {
    std::thread(pause).detach();
    std::thread(_exit, 9).join();
  })));
}

CHECK(threads, the_first_may_end_first) {
  SHOW(outcome(in_child([] {
    std::thread([first = pthread_self()] {
      SHOW(pthread_join(first, nullptr));
      SHOW(kill(getpid(), 0));
      _exit(6);
    }).detach();
    pthread_exit(nullptr);
  })));
}

CHECK(threads, fork_from_one_and_wait_in_another) {
  pid_t child = 0;
  std::thread([&] { child = in_child([] { _exit(gettid() == getpid() ? 3 : 4); }); }).join();
  SHOW(outcome(child));
}

CHECK(threads, busy_waits_end) {
  std::atomic<int> stage = 0;
  std::thread other([&] {
    for (int next = 1; next <= 3; ++next) {
      nap(1);
      stage = next;
    }
  });
  while (stage < 1) sched_yield();
  while (stage < 2) after(CLOCK_MONOTONIC, 0);
  while (stage < 3) continue;
  other.join();
  SHOW(stage.load());
}

CHECK(threads, names_and_stacks) {
  SHOW(pthread_setname_np(pthread_self(), "first"));
  std::thread([] {
    char name[16] = {};
    SHOW(pthread_getname_np(pthread_self(), name, sizeof name));
    SHOW(name);
  }).join();
  // For the first thread, the C library finds this in /proc/self/maps.
  pthread_attr_t attributes;
  SHOW(error_name(pthread_getattr_np(pthread_self(), &attributes)));
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  SHOW(reinterpret_cast<size_t>(&size) - reinterpret_cast<size_t>(lowest) < size);
}

}  // namespace calls
