#include "sim/libc/runs.hpp"

#include <pthread.h>
#include <semaphore.h>
#include <sqlite3.h>

#include <atomic>
#include <condition_variable>
#include <future>
#include <latch>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace derail::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

template <class Lock>
void expect_turns() {
  in_app([](Node& self) {
    Lock mutex;
    std::string turns;
    for (const char name : {'a', 'b'}) {
      self.spawn("worker", [&, name] {
        for (int i = 0; i < 2; ++i) {
          const std::lock_guard lock(mutex);
          turns += name;
          self.sleep(1ms);
          turns += name;
        }
      });
    }
    self.sleep(1s);
    EXPECT_EQ(turns, "aabbaabb");
  });
}

TEST(Mutexes, LetTasksInOneAtATimeAndInTurn) {
  expect_turns<std::mutex>();
  expect_turns<std::recursive_mutex>();
  expect_turns<std::timed_mutex>();
  expect_turns<std::shared_mutex>();
}

TEST(Mutexes, NestTimeOutAndShare) {
  in_app([](Node& self) {
    std::recursive_timed_mutex nested;
    std::shared_timed_mutex shared;
    self.spawn("holder", [&] {
      const std::lock_guard outer(nested);
      const std::shared_lock reader(shared);
      {
        const std::lock_guard inner(nested);
      }
      self.sleep(10s);
    });
    self.sleep(1s);
    EXPECT_FALSE(nested.try_lock());
    EXPECT_FALSE(nested.try_lock_for(1s));
    EXPECT_FALSE(shared.try_lock_until(std::chrono::system_clock::now() + 1s));
    EXPECT_TRUE(std::shared_lock(shared, 1s).owns_lock());
    EXPECT_EQ(self.now(), Time(3s));
    EXPECT_TRUE(std::unique_lock(shared, 1h).owns_lock());
    EXPECT_EQ(self.now(), Time(10s));
  });
}

TEST(Mutexes, DoNotKeepALawOut) {
  std::mutex mutex;
  const auto setup = [&](World& world) {
    world.always("it can look", [&] { return std::unique_lock(mutex).owns_lock(); });
    world.add_node("app", [&](Node& self) {
      const std::lock_guard lock(mutex);
      self.sleep(1ms);
    });
  };
  EXPECT_EQ(complaint_of(simulate(setup, {}, Plan{})), "");
}

TEST(Deadlocks, BreakALaw) {
  std::mutex first, second;
  const RunResult cycle = run_app([&](Node& self) {
    const auto take_both = [&self](std::mutex& one, std::mutex& other) {
      const std::lock_guard outer(one);
      self.sleep(1ms);
      const std::lock_guard inner(other);
    };
    self.spawn("reversed", [&] { take_both(second, first); });
    take_both(first, second);
  });
  EXPECT_THAT(complaint_of(cycle), AllOf(StartsWith("tasks do not deadlock: a cycle of locks"),
                                         HasSubstr(", in derail::test::Deadlocks")));

  const RunResult handler = run_app([&](Node& self) {
    self.after("tick", 1ms, [&] { const std::lock_guard lock(first); });
    const std::lock_guard lock(first);
    self.sleep(1s);
  });
  EXPECT_THAT(complaint_of(handler),
              StartsWith("tasks do not deadlock: a handler waits for a mutex"));
  EXPECT_TRUE(std::unique_lock(first, std::try_to_lock).owns_lock());
}

TEST(ConditionVariables, WakeOneWakeAllAndTimeOut) {
  in_app([](Node& self) {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<Time> woke;
    for (int i = 0; i < 3; ++i) {
      self.spawn("waiter", [&] {
        std::unique_lock lock(mutex);
        changed.wait(lock);
        woke.push_back(self.now());
      });
    }
    self.after("one", 1s, [&] { changed.notify_one(); });
    std::condition_variable unchanged;
    std::unique_lock lock(mutex, std::defer_lock);
    self.sleep(1ms);
    lock.lock();
    EXPECT_FALSE(unchanged.wait_for(lock, 999ms, [] { return false; }));
    EXPECT_EQ(unchanged.wait_until(lock, std::chrono::system_clock::now() + 1s),
              std::cv_status::timeout);
    changed.notify_all();
    self.sleep(1s);
    lock.unlock();
    self.sleep(1s);
    EXPECT_THAT(woke, ElementsAre(Time(1s), Time(3s), Time(3s)));
  });
}

/// Something to wait for, and what ends the wait.
struct Gate {
  std::function<void()> wait, open;
};

template <class State>
Gate gate(std::shared_ptr<State> state, void (*wait)(State&), void (*open)(State&)) {
  return {[=] { wait(*state); }, [=] { open(*state); }};
}

std::vector<Gate> all_gates() {
  struct Condition {
    std::mutex mutex;
    std::condition_variable_any changed;
    bool open = false;
  };
  const auto semaphore = std::make_shared<sem_t>();
  sem_init(semaphore.get(), 0, 0);
  const auto barrier = std::make_shared<pthread_barrier_t>();
  pthread_barrier_init(barrier.get(), nullptr, 2);
  const auto meet = [](pthread_barrier_t& it) { pthread_barrier_wait(&it); };
  using Promise = std::promise<int>;
  using Flag = std::atomic<bool>;
  return {gate<Condition>(
              std::make_shared<Condition>(),
              [](Condition& it) {
                std::unique_lock lock(it.mutex);
                it.changed.wait(lock, [&] { return it.open; });
              },
              [](Condition& it) { it.open = true, it.changed.notify_all(); }),
          gate<sem_t>(
              semaphore, [](sem_t& it) { sem_wait(&it); }, [](sem_t& it) { sem_post(&it); }),
          gate<pthread_barrier_t>(barrier, meet, meet),
          gate<Promise>(
              std::make_shared<Promise>(), [](Promise& it) { it.get_future().wait_for(1h); },
              [](Promise& it) { it.set_value(1); }),
          gate<std::latch>(
              std::make_shared<std::latch>(1), [](std::latch& it) { it.wait(); },
              [](std::latch& it) { it.count_down(); }),
          gate<Flag>(
              std::make_shared<Flag>(), [](Flag& it) { it.wait(false); },
              [](Flag& it) { it = true, it.notify_one(); })};
}

TEST(Waits, EndWhenAnotherTaskSaysSo) {
  for (const Gate& each : all_gates()) {
    in_app([&](Node& self) {
      self.spawn("opener", [&] {
        self.sleep(5s);
        each.open();
      });
      each.wait();
      EXPECT_EQ(self.now(), Time(5s));
    });
  }
}

TEST(Waits, EndWithACrashAndDoNotGoOn) {
  for (const Gate& each : all_gates()) {
    int starts = 0;
    const auto main = [&](Node&) {
      const std::string owned(100, 'x');
      if (++starts > 1) return;
      each.wait();
      ADD_FAILURE() << "went on after its crash, with " << owned;
    };
    EXPECT_EQ(complaint_of(run_app(main, "at 1s crash app for 1s")), "");
    EXPECT_EQ(starts, 2);
  }
}

TEST(Waits, ForAtomicsDoNotDependOnTheirAddresses) {
  std::array<std::atomic<bool>, 64> flags;
  const auto digest_with = [&](std::atomic<bool>& other) {
    flags[0] = other = false;
    return run_app([&](Node& self) {
             self.every("stir", 1s, [&] { other.notify_all(); });
             flags[0].wait(false);
           })
        .digest;
  };
  EXPECT_EQ(digest_with(flags[1]), digest_with(flags[32]));
}

TEST(CallOnce, RunsOnceAndAgainOnlyIfItWasCutShort) {
  std::once_flag once;
  std::vector<Time> begun, passed;
  const auto main = [&](Node& self) {
    for (int i = 0; i < 2; ++i) {
      self.spawn("caller", [&] {
        try {
          std::call_once(once, [&] {
            begun.push_back(self.now());
            self.sleep(2s);
            if (begun.size() == 2) throw std::range_error("not yet");
          });
          passed.push_back(self.now());
        } catch (const std::range_error&) {  // NOLINT(bugprone-empty-catch): the other task tries
        }
      });
    }
  };
  EXPECT_EQ(complaint_of(run_app(main, "at 1s crash app for 1s")), "");
  EXPECT_THAT(begun, ElementsAre(Time(0s), Time(2s), Time(4s)));
  EXPECT_THAT(passed, ElementsAre(Time(6s)));
  std::call_once(once, [] { ADD_FAILURE() << "ran again"; });
}

TEST(Mutexes, OfSqliteKeepTwoTasksOutOfOneConnection) {
  std::vector<Time> inserted;
  const auto setup = [&](World& world) {
    world.add_node("app", [&](Node& self) {
      sqlite3* opened = nullptr;
      sqlite3_open("a.db", &opened);
      const std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection(opened, sqlite3_close);
      const auto execute = [&](const char* sql) {
        return sqlite3_exec(opened, sql, nullptr, nullptr, nullptr) == SQLITE_OK;
      };
      execute("CREATE TABLE IF NOT EXISTS t(x)");
      for (int i = 0; i < 2; ++i) {
        self.spawn("writer", [&] {
          while (!self.healed() && execute("INSERT INTO t VALUES (1)"))
            inserted.push_back(self.now());
        });
      }
      self.serve();
    });
  };
  const Settings settings{{"duration", "200ms"}, {"script", "at 100ms crash app for 10ms"}};
  EXPECT_EQ(complaint_of(simulate(setup, settings, Plan{})), "");
  EXPECT_GE(inserted.back(), Time(200ms));
}

TEST(Crashes, HandALockToAnotherNode) {
  std::mutex mutex;
  Time entered{};
  const auto setup = [&](World& world) {
    world.add_node("holder", [&](Node& self) {
      if (self.restarts() == 0) mutex.lock();
    });
    world.add_node("waiter", [&](Node& self) {
      const std::lock_guard lock(mutex);
      entered = self.now();
    });
  };
  simulate(setup, {{"script", "at 1s crash holder for 1s"}}, Plan{});
  EXPECT_EQ(entered, Time(1s));
}

// Its destructor waits for a task that the crash has ended, as a thread pool's does.
struct Pool {
  explicit Pool(Node& /*self*/, int* starts) { ++*starts; }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    std::unique_lock lock(mutex);
    idle.wait(lock, [] { return false; });
  }

  std::mutex mutex;
  std::condition_variable idle;
};

TEST(Crashes, DoNotWaitForADestructorThatWaits) {
  int starts = 0;
  const auto setup = [&](World& world) {
    world.add_node<Pool>("object", &starts);
    world.add_node("task", [&](Node& self) {
      const Pool pool(self, &starts);
      self.serve();
    });
  };
  const Settings crashes{{"script", "at 1s crash object for 1s; at 1s crash task for 1s"}};
  EXPECT_EQ(complaint_of(simulate(setup, crashes, Plan{})), "");
  EXPECT_EQ(starts, 4);
}

TEST(Threads, ThatAreAllowedCanBeWaitedForAndLockedOut) {
  int sum = 0;
  const auto setup = [&](World& world) {
    world.allow(Escape::thread);
    world.add_node("app", [&](Node&) {
      std::mutex mutex;
      const auto add = [&] {
        for (int i = 0; i < 10'000; ++i) {
          const std::lock_guard lock(mutex);
          ++sum;
        }
      };
      std::future<void> other = std::async(std::launch::async, add);
      add();
      EXPECT_EQ(other.wait_for(1h), std::future_status::ready);
    });
  };
  EXPECT_EQ(complaint_of(simulate(setup, {}, Plan{})), "");
  EXPECT_EQ(sum, 20'000);
}

}  // namespace
}  // namespace derail::test
