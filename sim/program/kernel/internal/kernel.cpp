#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/kernel/internal/call_table.hpp>
#include <derail/sim/program/kernel/internal/exec.hpp>
#include <derail/sim/program/kernel/internal/futexes.hpp>
#include <derail/sim/program/kernel/internal/snapshot.hpp>
#include <derail/sim/program/sockets/internal/socket_table.hpp>
#include <derail/sim/program/tracing/internal/launch.hpp>
#include <derail/sim/program/tracing/internal/ticker.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace derail::kernel {
namespace {

std::array<rlimit, RLIM_NLIMITS> first_limits() {
  std::array<rlimit, RLIM_NLIMITS> limits{};
  limits.fill({RLIM_INFINITY, RLIM_INFINITY});
  limits[RLIMIT_NOFILE] = {1024, most_descriptors};
  limits[RLIMIT_STACK] = {stack_limit, stack_limit};
  limits[RLIMIT_NPROC] = {most_threads, most_threads};
  limits[RLIMIT_CORE].rlim_cur = 0;
  limits[RLIMIT_NICE] = limits[RLIMIT_RTPRIO] = {0, 0};
  return limits;
}

}  // namespace

Kernel::Kernel(Platform& its_platform, Node& self, Owner& its_owner, const Mounts& mounts)
    : platform(its_platform),
      node(detail::Process::of(self)),
      run(node.sim.run),
      scheduler(node.scheduler),
      owner(its_owner),
      clock(run, node),
      futexes(std::make_unique<Futexes>()) {
  DERAIL_ASSERT(node.runs_program);
  files = std::make_unique<FileSystem>(*this, mounts);
  sockets = std::make_unique<SocketTable>(*this);
}

Kernel::~Kernel() {
  for (const auto& [id, process] : processes) process->release_resources();
}

Result Kernel::start(const Command& command) try {
  auto runnable = find_runnable(*this, nullptr, AT_FDCWD, command.path, 0, command.arguments,
                                command.environment);
  if (!runnable) return -runnable.error();
  const std::string& filter = call_filter();
  auto launched = launch(platform.host, runnable->image);
  if (!launched) return -launched.error();

  Process& process = add_process(std::move(*launched));
  process.group = process.session = init_pid;
  process.limits = first_limits();
  set_up_first_process(process, command);
  Tracee real(*process.real, process.real->pid);
  real.begin_program(runnable->image, filter);
  record_program(Thread::start(process, process.pid, real), std::move(*runnable));
  return 0;
} catch (const CallError& error) {
  return -error.number;
} catch (const Vanished&) {
  throw InputError(
      "programs cannot run here: derail may not give them a seccomp filter. In Docker or Podman, "
      "add `--security-opt seccomp=unconfined`");
}

void Kernel::start(const Command& command, Snapshot& snapshot) {
  Process& process = add_process(snapshot.fork());
  snapshot.restore(process);
  set_up_first_process(process, command);
}

void Kernel::set_up_first_process(Process& process, const Command& command) {
  first_process = &process;
  process.directory = files->home();
  for (const OpenFilePtr& stream : command.streams) process.descriptors.add(stream, false);
}

void Kernel::fill_randomly(void* bytes, std::size_t size) {
  node.sim.libc.fill_randomly(bytes, size);
}

void Kernel::observe(std::string_view bytes) {
  run.digest.add(XXH3_64bits(bytes.data(), bytes.size()));
}

Process* Kernel::find_process(Pid id) const {
  const auto found = processes.find(id);
  return found != processes.end() ? found->second.get() : nullptr;
}

Thread* Kernel::find_thread(Pid id) const {
  for (const auto& [pid, process] : processes) {
    const auto found = std::ranges::find(process->threads, id, &Thread::tid);
    if (found != process->threads.end()) return *found;
  }
  return nullptr;
}

std::size_t Kernel::thread_count() const {
  std::size_t count = 0;
  for (const auto& [id, process] : processes)
    count += std::max<std::size_t>(process->threads.size(), 1);
  return count;
}

Process& Kernel::add_process(std::unique_ptr<TracedProcess> real) {
  const Pid id = new_id();
  return *processes.emplace(id, std::make_shared<Process>(*this, id, std::move(real)))
              .first->second;
}

bool Kernel::is_out_of_memory() {
  const Duration elapsed = platform.host.ticker().elapsed();
  if (elapsed < memory_checked_at_ + 50ms + processes.size() * 1ms) return false;
  memory_checked_at_ = elapsed;
  // Processes mostly share the same libraries and segments, so those count once.
  TracedProcess::Footprint total;
  for (const auto& [id, process] : processes) {
    const TracedProcess::Footprint footprint = process->real->footprint();
    total.own += footprint.own;
    total.shared = std::max(total.shared, footprint.shared);
  }
  return total.own + total.shared > most_memory;
}

// Rare preemptions may be long, and frequent ones are short, so no schedule stalls a node.
Kernel::Schedule Kernel::decide_schedule() {
  const detail::Draw draw{detail::Kind::thread_schedule,
                          detail::site_of(detail::Kind::thread_schedule, node.label),
                          static_cast<std::uint32_t>(node.starts - 1),
                          {.most = 9999}};
  const std::int64_t number = run.decider.number(draw);
  if (number == 0) return {};
  Dice dice(combine(draw.site.key, number));
  const std::int64_t calls_apart = dice.spread(2, 1000);
  return {.key = dice.bits(),
          .preemptions = {Rate::one / calls_apart},
          .longest_delay = calls_apart * 40us};
}

std::optional<Duration> Kernel::preemption(Pid thread, std::uint64_t call) {
  // With one thread there is nothing to interleave, and so nothing to decide.
  if (last_id_ <= number_of(first_process->pid)) return std::nullopt;
  if (!schedule_) schedule_ = decide_schedule();
  Dice dice(combine(schedule_->key, number_of(thread)), call);
  if (!dice.chance(schedule_->preemptions)) return std::nullopt;
  if (dice.chance(percent(50))) return 0ns;
  return std::chrono::microseconds(dice.spread(1, schedule_->longest_delay / 1us));
}

}  // namespace derail::kernel
