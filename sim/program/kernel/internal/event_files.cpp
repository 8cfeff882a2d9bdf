// The small files through which a program waits for a counter, a timer or a signal.

#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/program/kernel/internal/timers.hpp>

#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include <cstring>

namespace derail::kernel {
namespace {

template <class T>
Result store_record(const Buffers& into, const T& record, std::size_t offset = 0) {
  return into.scatter({reinterpret_cast<const char*>(&record), sizeof record}, offset);
}

bool has_only_usual_flags(int flags) { return (flags & ~(O_CLOEXEC | O_NONBLOCK)) == 0; }

class EventFile final : public OpenFile {
 public:
  EventFile(std::uint64_t count, int open_flags)
      : OpenFile(O_RDWR | (open_flags & O_NONBLOCK)),
        count_(count),
        is_semaphore_((open_flags & EFD_SEMAPHORE) != 0) {}

  Result read(Thread& thread, const Buffers& into,
              std::optional<std::uint64_t> /*offset*/) override {
    if (into.size() < sizeof count_) return -EINVAL;
    if (const Result error = thread.wait_for_file(*this, [&] { return count_ > 0; })) return error;
    const std::uint64_t taken = is_semaphore_ ? 1 : count_;
    count_ -= taken;
    waiters().notify(EPOLLOUT);
    return store_record(into, taken);
  }

  Result write(Thread& thread, const Buffers& from,
               std::optional<std::uint64_t> /*offset*/) override {
    std::uint64_t added = 0;
    if (from.size() < sizeof added) return -EINVAL;
    std::memcpy(&added, from.gather(0, sizeof added).data(), sizeof added);
    if (added > most) return -EINVAL;
    const auto fits = [&] { return added <= most - count_; };
    if (const Result error = thread.wait_for_file(*this, fits)) return error;
    count_ += added;
    waiters().notify(EPOLLIN);
    return sizeof added;
  }

  [[nodiscard]] std::optional<Events> readiness(const Thread& /*thread*/) const override {
    return (count_ > 0 ? Events{EPOLLIN} : 0) | (count_ < most ? Events{EPOLLOUT} : 0);
  }
  [[nodiscard]] std::string name() const override { return "anon_inode:[eventfd]"; }

 private:
  static constexpr std::uint64_t most = UINT64_MAX - 1;

  std::uint64_t count_;
  bool is_semaphore_;
};

class TimerFile final : public OpenFile {
 public:
  TimerFile(Kernel& kernel, clockid_t its_clock, int open_flags)
      : OpenFile(O_RDWR | open_flags),
        clock(its_clock),
        timer(kernel, nullptr, [this](std::uint64_t count) {
          expirations += count;
          waiters().notify(EPOLLIN);
        }) {}

  Result read(Thread& thread, const Buffers& into,
              std::optional<std::uint64_t> /*offset*/) override {
    if (into.size() < sizeof expirations) return -EINVAL;
    const auto has_expired = [&] { return expirations > 0; };
    if (const Result error = thread.wait_for_file(*this, has_expired)) return error;
    return store_record(into, std::exchange(expirations, 0));
  }

  [[nodiscard]] std::optional<Events> readiness(const Thread& /*thread*/) const override {
    return expirations > 0 ? Events{EPOLLIN} : 0;
  }
  [[nodiscard]] std::string name() const override { return "anon_inode:[timerfd]"; }

  const clockid_t clock;
  std::uint64_t expirations = 0;
  IntervalTimer timer;
};

signalfd_siginfo signalfd_record(const siginfo_t& signal) {
  signalfd_siginfo record{};
  record.ssi_signo = signal.si_signo;
  record.ssi_code = signal.si_code;
  if (signal.si_code == SI_TIMER) {
    record.ssi_tid = signal.si_timerid;
    record.ssi_overrun = signal.si_overrun;
  } else {
    record.ssi_pid = signal.si_pid;
    record.ssi_uid = signal.si_uid;
  }
  if (signal.si_code > 0) {
    record.ssi_status = signal.si_status;
  } else {
    record.ssi_int = signal.si_int;
    record.ssi_ptr = reinterpret_cast<std::uint64_t>(signal.si_ptr);
  }
  return record;
}

/// It shows the signals of whichever thread reads it.
class SignalFile final : public OpenFile {
 public:
  SignalFile(Kernel& kernel, int open_flags) : OpenFile(O_RDWR | open_flags), kernel_(kernel) {}

  Result read(Thread& thread, const Buffers& into,
              std::optional<std::uint64_t> /*offset*/) override {
    if (into.size() < sizeof(signalfd_siginfo)) return -EINVAL;
    const auto has_signal = [&] { return readiness(thread) != 0U; };
    if (const Result error = thread.wait_for_file(*this, has_signal)) return error;
    Result size = 0;
    while (into.size() - size >= sizeof(signalfd_siginfo) && has_signal()) {
      size += store_record(into, signalfd_record(*take_signal(thread, wanted)), size);
    }
    return size;
  }

  [[nodiscard]] std::optional<Events> readiness(const Thread& thread) const override {
    return (pending_signals(thread) & wanted) != 0 ? Events{EPOLLIN} : 0;
  }
  WaitQueue& waiters() override { return kernel_.signals_sent; }
  [[nodiscard]] std::string name() const override { return "anon_inode:[signalfd]"; }

  SignalSet wanted = 0;

 private:
  Kernel& kernel_;
};

}  // namespace

Result sys_eventfd(Thread& thread, unsigned count) { return sys_eventfd2(thread, count, 0); }

Result sys_eventfd2(Thread& thread, unsigned count, int flags) {
  if (!has_only_usual_flags(flags & ~EFD_SEMAPHORE)) return -EINVAL;
  return thread.add_file(std::make_shared<EventFile>(count, flags), flags);
}

Result sys_timerfd_create(Thread& thread, clockid_t clock, int flags) {
  const bool is_known =
      clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME;
  if (!is_known || !has_only_usual_flags(flags)) return -EINVAL;
  return thread.add_file(std::make_shared<TimerFile>(thread.kernel, clock, flags), flags);
}

Result sys_timerfd_settime(Thread& thread, int descriptor, int flags, Pointer setting,
                           Pointer old) {
  if ((flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)) != 0) return -EINVAL;
  const auto file = thread.file_as<TimerFile>(descriptor, EINVAL);
  set_timer(thread, file->timer, file->clock, flags, setting, old);
  file->expirations = 0;
  return 0;
}

Result sys_timerfd_gettime(Thread& thread, int descriptor, Pointer setting) {
  thread.memory().write(setting, thread.file_as<TimerFile>(descriptor, EINVAL)->timer.setting());
  return 0;
}

Result sys_signalfd(Thread& thread, int descriptor, Pointer signals) {
  return sys_signalfd4(thread, descriptor, signals, sizeof(SignalSet), 0);
}

Result sys_signalfd4(Thread& thread, int descriptor, Pointer signals, std::size_t size, int flags) {
  if (size != sizeof(SignalSet) || !has_only_usual_flags(flags)) return -EINVAL;
  const auto file = descriptor == -1 ? std::make_shared<SignalFile>(thread.kernel, flags)
                                     : thread.file_as<SignalFile>(descriptor, EINVAL);
  file->wanted = blockable_signals_at(thread, signals);
  file->waiters().notify();
  return descriptor == -1 ? thread.add_file(file, flags) : descriptor;
}

}  // namespace derail::kernel
