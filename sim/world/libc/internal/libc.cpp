#include <derail/sim/backtrace/internal/backtrace.hpp>
#include <derail/sim/world/libc/internal/libc.hpp>
#include <derail/sim/world/nodes/sync.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <limits>

namespace derail::detail {
namespace {

[[gnu::used]] constexpr std::array interposers{link_clock_calls, link_entropy_calls,
                                               link_escape_calls, link_lock_calls, link_raw_calls};

/// libstdc++ yields four times before an atomic wait, and how often it gets that far depends on
/// addresses. So that many yields in a step do nothing.
constexpr int idle_yields = 4;
/// A loop that yields until something happens must let time pass, as a time slice would.
constexpr Duration time_slice = 1ms;
/// Halted code that sleeps or yields this often is waiting for something that will never happen.
constexpr int most_halted_waits = 1000;

// A child process reports an exit to its parent. A program that runs a world itself would end with
// the node's status, which may say that all went well.
void refuse_exit_from_node(int status, void* /*argument*/) {
  if (Libc::of_node() == nullptr) return;
  fmt::print(stderr, "derail: the node {} called exit({}) at {}, so its run did not end.\n",
             Pulse::position().node, status, to_string(Pulse::position().time));
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

[[maybe_unused]] const int exit_handler = on_exit(refuse_exit_from_node, nullptr);

}  // namespace

Libc::Libc(RunState& run, Scheduler& scheduler)
    : waits(*this, scheduler),
      run_(run),
      scheduler_(scheduler),
      outer_(std::exchange(running_, this)) {
  scheduler.around_kill = [this](const Process& node) {
    waits.release_all(node);
    lives_.erase(node.index);
    runs_destructors_ = !runs_destructors_;
    if (!runs_destructors_) free_heap(node);
  };
}

Libc::~Libc() { running_ = outer_; }

bool Libc::disown(void* block) {
  const Process* const node = scheduler_.acting();
  if (node != nullptr && heaps_[node->index].erase(block) != 0) return true;
  return std::ranges::any_of(heaps_, [&](auto& heap) { return heap.second.erase(block) != 0; });
}

void Libc::free_heap(const Process& node) {
  if (const auto heap = heaps_.extract(node.index)) std::ranges::for_each(heap.mapped(), std::free);
}

std::string Libc::record(std::string_view law, const Wording& wording, const LibcCall& call) {
  if (halted()) return "";
  const Outside outside;
  const Pulse::Waiting reading_symbols;
  Backtrace backtrace;
  backtrace.capture(call.return_address);
  const std::vector<Frame> frames = frames_of(backtrace);
  Violation violation = wording();
  violation.actual += where(frames);
  scheduler_.fail({.law = std::string(law), .violation = violation, .backtrace = lines_of(frames)});
  return std::move(violation.actual);
}

Duration Libc::read_clock(clockid_t clock) {
  const Process& node = *scheduler_.acting();
  const Duration passed = node.measure(own_now());
  switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_REALTIME_ALARM:
    case CLOCK_TAI: return node.wall_clock(own_now()).time_since_epoch();
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID: return passed;
    default: return clocks_start.time_since_epoch() + passed;
  }
}

Duration Libc::until(clockid_t clock, const timespec& deadline) {
  const Duration end = duration_of(deadline);
  return end == Duration::max() ? end : std::max(end - read_clock(clock), 0ns);
}

void Libc::pass_time(Duration duration) {
  const Duration ahead = std::min(own_now() - run_.now, longest_duration);
  life().busy_until = scheduler_.after(*scheduler_.acting(), duration) + ahead;
}

void Libc::block(Duration timeout, std::string_view waits_for) {
  Process& node = *scheduler_.acting();
  const Task* const task = scheduler_.current_task();
  DERAIL_ASSERT(task != nullptr && !halted());
  const NoUnwinding scope(node);
  const Time end = timeout == Duration::max()
                       ? Time::max()
                       : scheduler_.after(node, timeout) + (own_now() - run_.now);
  scheduler_.sleep_until(end, Alarm::Kind::sleep, task->name, waits_for);
}

int Libc::wait_really(Duration timeout, const std::function<int(const timespec&)>& wait) {
  const Outside outside;
  const Duration now = std::chrono::steady_clock::now().time_since_epoch();
  const int error = wait(timespec_of(now + std::min(timeout, longest_duration)));
  if (error == ETIMEDOUT) pass_time(timeout);
  return error;
}

void Libc::stop() {
  scheduler_.unwind_if_possible();
  scheduler_.drop_frames();
}

void Libc::count_halted_wait() {
  if (++life().halted_waits < most_halted_waits) return;
  life().halted_waits = 0;
  stop();
}

void Libc::sleep(Duration duration) {
  if (halted() || scheduler_.current_task() == nullptr) {
    pass_time(duration);
  } else {
    block(duration, "its sleep to end");
    // A task that crashed in its sleep must not wake, even where it cannot be unwound.
    if (halted() && scheduler_.unwinding().forbidden == 0) stop();
  }
  if (!scheduler_.alive()) count_halted_wait();
}

void Libc::yield() {
  if (halted()) return count_halted_wait();
  const std::uint64_t step = Pulse::counts().steps;
  if (std::exchange(yielding_step_, step) != step) yields_ = 0;
  if (yields_ < idle_yields) {
    ++yields_;
  } else if (scheduler_.current_task() == nullptr) {
    pass_time(time_slice);
  } else {
    block(time_slice, "its next turn");
  }
}

// One decision seeds each life of a node. Lives differ even at its simplest value, so that ids
// which are unique by chance stay unique in a shrunk case. It stays out of the digest, because a
// library may draw only the first time that a process uses it.
std::uint64_t Libc::random_bits() {
  std::optional<Dice>& dice = generators().entropy;
  if (!dice) {
    const Process& node = *scheduler_.acting();
    const Draw draw{Kind::entropy,
                    site_of(Kind::entropy, node.label),
                    static_cast<std::uint32_t>(std::max(node.starts - 1, 0)),
                    {.most = std::numeric_limits<std::int32_t>::max()}};
    const std::int64_t seed = halted() ? 0 : run_.decider.source().decide(draw).value;
    dice.emplace(combine(draw.site.key, seed), draw.index);
    run_.evidence.chose = true;
  }
  return dice->bits();
}

void Libc::fill_randomly(void* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size; done += sizeof(std::uint64_t)) {
    const std::uint64_t bits = random_bits();
    std::memcpy(static_cast<char*>(bytes) + done, &bits, std::min(sizeof bits, size - done));
  }
}

std::string plain_name(const LibcCall& call) {
  std::string_view name = call.function;
  for (const std::string_view prefix : {"derail_", "__"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  for (const std::string_view suffix : {"_chk", "_2", "64"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return std::string(name);
}

Duration duration_of(const timespec& time) {
  if (time.tv_sec < 0) return 0ns;
  if (time.tv_sec >= longest_duration * 20 / 1s) return Duration::max();
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

timespec timespec_of(Duration duration) { return {duration / 1s, (duration % 1s).count()}; }

}  // namespace derail::detail
