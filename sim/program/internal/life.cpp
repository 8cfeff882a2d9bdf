#include <derail/sim/backtrace/internal/traced_thread.hpp>
#include <derail/sim/program/internal/life.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <ranges>

namespace derail::detail {
namespace {

std::string name_of_signal(int signal) {
  const char* const name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

bool is_crash(int signal) {
  constexpr std::array crashes{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
  return std::ranges::count(crashes, signal) > 0;
}

std::vector<Frame> frames_of(kernel::Thread* thread) {
  if (thread == nullptr) return {};
  const Libc::Outside outside;
  const Pulse::Waiting reading_symbols;
  thread->real.flush_registers();
  return frames_of_traced_thread(thread->real.process().pid, thread->real.tid());
}

// Two bugs in one program are two causes if they lie in different functions.
std::string cause_in(std::string_view what, const ProgramNode& program,
                     const std::vector<Frame>& frames) {
  const bool is_named = !frames.empty() && !frames.front().function.empty();
  return fmt::format("{} in {}{}", what, program.kind,
                     is_named ? ": " + frames.front().function : "");
}

std::string process_of(const kernel::Process& process, const ProgramNode& program) {
  return fmt::format("{} on {}", file_name(process.executable), program.node.name());
}

}  // namespace

Life::Life(Programs& programs, ProgramNode& program)
    : programs_(programs), program_(program), sim_(programs.sim), replied_(program.node) {
  DERAIL_ASSERT(program.life == nullptr);
  program.life = this;
  if (program.is_check && programs.is_only_starting()) return;
  program.node.spawn("main", [this] { live(); });
}

Life::~Life() { program_.life = nullptr; }

void Life::live() {
  if (program_.is_check) programs_.await_turn_of_check();
  if (!sim_.scheduler.alive()) return;
  programs_.started(program_);

  std::exception_ptr error;
  kernel::Result result = 0;
  try {
    result = start_kernel();
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  const auto reason = [&] { return std::strerror(static_cast<int>(-result)); };
  // Later, the program may be a file in /data that a crash has harmed.
  if (result != 0 && program_.node.restarts() == 0) {
    error = std::make_exception_ptr(InputError(fmt::format(
        "{} cannot start: cannot execute {}: {}{}", program_.node.name(), program_.launch.path,
        reason(),
        result == -ENOENT || result == -ENOEXEC
            ? ". A script needs a first line that names its interpreter, such as #!/bin/sh, and "
              "LF line ends"
            : "")));
  }
  if (error) return sim_.scheduler.give_up(error);
  if (result != 0) return exit(fmt::format("cannot be executed ({})", reason()), false);
  if (program_.driver && !programs_.is_only_starting()) program_.driver(program_.node, *this);
}

kernel::Result Life::start_kernel() {
  // The kernel numbers its own pipes from far above these.
  enum Inode : std::uint8_t { of_input = 1, of_output, of_errors, of_assertions };
  const auto printer = [this](Stream& stream) {
    return [this, &stream](kernel::Thread& thread, std::string_view bytes) {
      print(stream, thread, bytes);
    };
  };
  input_ = std::make_shared<InputStream>(of_input, program_.driver != nullptr);
  const Launch& launch = program_.launch;
  kernel::Mounts mounts{.visible_folders = launch.visible_folders};
  mounts.devices[std::string(assertions_path)] = std::make_shared<OutputStream>(
      of_assertions, S_IFREG, std::bind_front(&Life::take_assertions, this));
  kernel_.emplace(programs_.platform(), program_.node, *this, mounts);
  command_ = {launch.path,
              launch.arguments,
              launch.environment,
              {input_, std::make_shared<OutputStream>(of_output, S_IFIFO, printer(output_)),
               std::make_shared<OutputStream>(of_errors, S_IFIFO, printer(errors_))}};
  const std::shared_ptr<kernel::Snapshot> snapshot = std::exchange(program_.warm_start, nullptr);
  // A program that started later would see its clocks leap.
  if (snapshot == nullptr || sim_.run.now != Time()) return kernel_->start(command_);
  kernel_->start(command_, *snapshot);
  return 0;
}

// Talking to the program.

void Life::write_line(std::string_view line) {
  if (sim_.scheduler.alive()) input_->add_line(line);
}

std::optional<std::string> Life::read_line(Duration timeout) {
  const Time deadline = sim_.scheduler.after(program_.node, timeout);
  while (true) {
    if (const auto line = replies_.next()) return std::string(*line);
    if (sim_.run.now >= deadline || !sim_.scheduler.alive()) return std::nullopt;
    if (!replied_.wait(deadline - sim_.run.now)) return std::nullopt;
  }
}

bool Life::count_printed(kernel::Thread& thread, std::string_view bytes) {
  if (!sim_.scheduler.alive()) return false;
  program_.bytes_printed += bytes.size();
  if (program_.bytes_printed <= most_printed_bytes) {
    kernel_->observe(bytes);
    return true;
  }
  report(program_limits_law,
         {"runaway output in " + program_.kind,
          fmt::format("at most {} MiB of output in a run", most_printed_bytes >> 20),
          process_of(thread.process, program_) + " prints more"},
         frames_of(&thread));
  return false;
}

void Life::print(Stream& stream, kernel::Thread& thread, std::string_view bytes) {
  if (!count_printed(thread, bytes)) return;
  if (&stream == &output_ && program_.driver && !programs_.is_only_starting()) {
    replies_.add(bytes);
    return replied_.notify();
  }
  stream.lines.add(bytes);
  take_lines(stream, &thread);
}

void Life::take_lines(Stream& stream, kernel::Thread* writer) {
  while (const auto line = stream.lines.next()) {
    last_lines_.add(*line);
    note(stream.name, *line);
    if (sim_.run.lookout.on_sign)
      sim_.run.show({Sign::Type::line, program_.node, kind_of_line(*line)});
    const std::string finding = sanitizer_finding(*line);
    if (finding.empty()) continue;
    const std::vector<Frame> frames = frames_of(writer);
    return report(no_program_crash_law,
                  {cause_in(finding, program_, frames), "no report from a sanitizer",
                   fmt::format("one on {}", program_.node.name())},
                  frames);
  }
}

void Life::take_unended_lines() {
  for (Stream* const stream : {&output_, &errors_}) {
    stream->lines.end();
    take_lines(*stream, nullptr);
  }
}

void Life::take_assertions(kernel::Thread& thread, std::string_view bytes) {
  if (!count_printed(thread, bytes)) return;
  LineBuffer& lines = assertion_lines_.try_emplace(thread.process.pid, longest_reply).first->second;
  lines.add(bytes);
  while (const auto line = lines.next()) {
    if (programs_.assertions.take(*line)) continue;
    // To pass over it would turn a law off in silence.
    return sim_.scheduler.give_up(std::make_exception_ptr(InputError(fmt::format(
        "{} wrote an assertion that cannot be read. It must be one line of JSON, with a `message`, "
        "an `assert_type` of always, sometimes or reachability, and a `condition` of true or "
        "false:\n  {}",
        program_.node.name(), printable(*line)))));
  }
}

void Life::note(std::string_view subject, std::string_view text) {
  Tracer& tracer = sim_.run.tracer;
  if (!tracer.on() || program_.lines_noted > most_noted_lines) return;
  program_.bytes_noted += text.size();
  if (++program_.lines_noted > most_noted_lines || program_.bytes_noted > most_noted_bytes) {
    program_.lines_noted = most_noted_lines + 1;
    text = "prints more than a trace holds, so the rest is left out";
  }
  tracer.add(&program_.node,
             {.kind = StepKind::note, .subject = std::string(subject), .text = std::string(text)});
}

// Judging its processes.

void Life::report(std::string_view law, Violation violation, const std::vector<Frame>& frames) {
  violation.actual += where(frames) + after_printing(last_lines_.lines());
  sim_.judge.report({.law = std::string(law),
                     .violation = std::move(violation),
                     .node = std::string(program_.node.name()),
                     .backtrace = lines_of(frames)});
}

void Life::ended(int status) {
  if (WIFEXITED(status)) {
    return exit(fmt::format("exits with status {}", WEXITSTATUS(status)), WEXITSTATUS(status) == 0);
  }
  exit("dies of " + name_of_signal(WTERMSIG(status)), false);
}

void Life::exit(std::string how, bool succeeded) {
  take_unended_lines();
  if (!sim_.scheduler.alive()) return;
  const auto lives_on = [](const auto& entry) { return !entry.second->has_ended(); };
  const bool was_serving =
      program_.driver || kernel_->has_listened || std::ranges::any_of(kernel_->processes, lives_on);
  programs_.exited(program_, {std::move(how), succeeded, was_serving, last_lines_.lines()});
}

void Life::dying(kernel::Process& process, kernel::Thread* thread, int signal) {
  // Many servers abort on purpose when their disk fails.
  if (!is_crash(signal) || (signal == SIGABRT && kernel_->met_disk_error)) return;
  // To touch the map of a file that has been cut gives SIGBUS.
  if ((signal == SIGABRT || signal == SIGBUS) && programs_.has_damaged_disk(program_)) return;
  take_unended_lines();
  if (!sim_.scheduler.alive()) return;
  const std::vector<Frame> frames = frames_of(thread);
  const std::string name = name_of_signal(signal);
  report(
      no_program_crash_law,
      {cause_in(name, program_, frames), "no process to crash",
       fmt::format("{} dies of {} ({})", process_of(process, program_), name, sigdescr_np(signal))},
      frames);
}

void Life::troubled(kernel::Thread& thread, Trouble trouble) {
  if (!sim_.scheduler.alive()) return;
  const std::vector<Frame> frames = frames_of(&thread);
  const std::string who = process_of(thread.process, program_);
  // A loop is stopped at a point that depends on the machine, so no cause names its function.
  switch (trouble) {
    case Trouble::hang:
      return report(no_program_hang_law,
                    {"hang in " + program_.kind, "every loop to end or to make a system call",
                     who + " loops for ever"},
                    frames);
    case Trouble::memory:
      return report(
          program_limits_law,
          {"runaway memory in " + program_.kind,
           fmt::format("at most {} MiB on a node", kernel::most_memory >> 20), who + " takes more"},
          frames);
    case Trouble::busy_wait:
      return sim_.scheduler.give_up(std::make_exception_ptr(InputError(fmt::format(
          "unsupported: {} has computed for {} with no system call{}. Only one thread runs at a "
          "time, so a busy-wait for another must yield, sleep or read a clock. This is a limit of "
          "derail, and breaks no law. If the program is only slow, raise `compute_limit`",
          who, to_string(programs_.platform().longest_computation), where(frames)))));
  }
}

void Life::lacks(std::string_view feature) {
  std::vector<std::string>& missing = sim_.run.missing_calls;
  if (std::ranges::count(missing, feature) == 0) missing.emplace_back(feature);
}

std::vector<Frame> Life::main_frames() {
  if (!kernel_) return {};
  for (const auto& [id, process] : kernel_->processes | std::views::reverse) {
    if (!process->threads.empty()) return frames_of(process->threads.front());
  }
  return {};
}

kernel::Thread* Life::running_thread() const {
  if (!kernel_) return nullptr;
  for (const auto& [id, process] : kernel_->processes) {
    const auto found = std::ranges::find_if(process->threads, &kernel::Thread::is_current);
    if (found != process->threads.end()) return *found;
  }
  return nullptr;
}

std::vector<Frame> Life::running_frames() { return frames_of(running_thread()); }

std::optional<ReleasedProcess> Life::release_for_debugger() {
  if (!kernel_) return std::nullopt;
  if (kernel::Thread* const running = running_thread()) {
    const std::vector<kernel::Thread*>& threads = running->process.threads;
    return ReleasedProcess{running->process.release_for_debugger(),
                           std::ranges::find(threads, running) - threads.begin() + 1};
  }
  for (const auto& [id, process] : kernel_->processes) {
    if (!process->threads.empty()) return ReleasedProcess{process->release_for_debugger()};
  }
  return std::nullopt;
}

}  // namespace derail::detail
