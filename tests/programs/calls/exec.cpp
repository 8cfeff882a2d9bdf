#include "check.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/time.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

namespace calls {
namespace {

std::string disposition(int signal) {
  struct sigaction action = {};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return "ignored";
  return action.sa_handler == SIG_DFL ? "default" : "handled";
}

void become_reporter() { execl(own_path(), "another name", "--report", "", "two words", nullptr); }

void executable_with(const char* path, const std::string& text) {
  close(file_with(path, text));
  chmod(path, 0755);
}

std::string outcome_of_running(const char* path) {
  return outcome(in_child([&] { SHOW(execl(path, "ignored", "last", nullptr)); }));
}

}  // namespace

int report_process(char** arguments) {
  for (; *arguments != nullptr; ++arguments) SHOW(*arguments);
  SHOW(own_path());
  const char* marker = getenv("MARKER");
  SHOW(marker != nullptr ? marker : "unset");
  const char* pid = getenv("PID");
  SHOW(pid != nullptr && getpid() == std::stoi(pid) && gettid() == getpid());
  SHOW(take(3));
  SHOW(take(4));
  SHOW(disposition(SIGUSR1));
  SHOW(disposition(SIGUSR2));
  sigset_t signals;
  sigprocmask(SIG_BLOCK, nullptr, &signals);
  SHOW(sigismember(&signals, SIGHUP));
  sigpending(&signals);
  SHOW(sigismember(&signals, SIGHUP));
  SHOW(alarm(0) > 0);
  SHOW(umask(0));
  SHOW(access("a", F_OK));
  SHOW(getauxval(AT_PAGESZ));
  SHOW(getauxval(AT_UID) == getuid());
  return 5;
}

CHECK(exec, what_is_kept) {
  SHOW(outcome(in_child([] {
    file_with("a", "kept open");
    open("a", O_RDONLY | O_CLOEXEC);
    setenv("MARKER", "x=y", 1);
    setenv("PID", std::to_string(getpid()).c_str(), 1);
    count_signal(SIGUSR1);
    signal(SIGUSR2, SIG_IGN);
    block(SIGHUP);
    kill(getpid(), SIGHUP);
    alarm(100);
    umask(027);
    become_reporter();
  })));
}

CHECK(exec, other_threads_end) {
  SHOW(outcome(in_child([] {
    std::thread(pause).detach();
    nap();
    become_reporter();
  })));
}

CHECK(exec, from_another_thread) {
  SHOW(outcome(in_child([] {
    setenv("PID", std::to_string(getpid()).c_str(), 1);
    std::thread(become_reporter).join();
  })));
}

CHECK(exec, errors) {
  close(file_with("plain", "#!/bin/sh\n"));
  executable_with("garbage", "neither a program nor a script");
  executable_with("empty", "");
  executable_with("lost", "#!/no/such/interpreter\n");
  executable_with("endless", "#!./endless\n");
  const int kept = open("plain", O_RDONLY | O_CLOEXEC);
  for (const char* path :
       {"missing", "", "plain", "plain/below", ".", "garbage", "empty", "lost", "endless"}) {
    SHOW(path);
    SHOW(execl(path, "name", nullptr));
  }
  SHOW(execl(unmapped(), "name", nullptr));
  SHOW(execl("/bin/true", "true", std::string(200'000, 'x').c_str(), nullptr));
  SHOW(take(kept));
}

CHECK(exec, scripts) {
  executable_with("shell", "#!/bin/sh\necho \"$0\" \"$@\"\nexit 3\n");
  SHOW(outcome_of_running("./shell"));
  executable_with("spaced", "#!  /bin/echo  one  argument  \nunread\n");
  SHOW(outcome_of_running("spaced"));
  executable_with("nested", "#!./spaced inner\n");
  SHOW(outcome_of_running("./nested"));
  executable_with("unfinished", "#!/bin/echo");
  SHOW(outcome_of_running("unfinished"));
}

CHECK(exec, a_program_that_was_just_written) {
  SHOW(system("cp /bin/echo copy && ln -s copy link"));  // NOLINT(bugprone-command-processor)
  SHOW(outcome_of_running("./copy"));
  SHOW(outcome_of_running("./link"));
}

CHECK(exec, by_descriptor) {
  SHOW(outcome(in_child([] {
    std::string name = "echo", word = "by descriptor";
    char* const arguments[] = {name.data(), word.data(), nullptr};
    SHOW(fexecve(open("/bin/echo", O_RDONLY | O_CLOEXEC), arguments, environ));
  })));
}

CHECK(exec, spawning) {
  std::string name = "echo", word = "spawned";
  char* const arguments[] = {name.data(), word.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 1, "out", O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  SHOW(error_name(posix_spawnp(&child, "echo", &actions, nullptr, arguments, environ)));
  SHOW(outcome(child));
  SHOW(contents("out"));
  SHOW(error_name(posix_spawn(&child, "missing", nullptr, nullptr, arguments, environ)));
  SHOW(outcome(-1));
  // NOLINTNEXTLINE(bugprone-command-processor)
  FILE* shell = popen("printf 'b\\na\\n' | sort | head -n 1; exit 2", "r");
  SHOW(take(fileno(shell)));
  SHOW(pclose(shell));
}

CHECK(exec, its_own_file) {
  char own[4096] = {}, wanted[4096] = {};
  SHOW(readlink("/proc/self/exe", own, sizeof own) > 0);
  SHOW(std::string(own) == realpath(own_path(), wanted));
  SHOW(outcome(in_child([] { SHOW(execl("/proc/self/exe", "again", "--report", nullptr)); })));
}

}  // namespace calls
