// system-calls               lists the families of checks.
// system-calls FAMILY        runs a family's checks, each in a child and in a new folder.
// system-calls FAMILY.CHECK  runs one check in this process and this folder.

#include "check.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <set>
#include <vector>

namespace calls {
namespace {

struct Check {
  std::string family;
  std::string name;
  void (*body)();
};

std::vector<Check>& all_checks() {
  static std::vector<Check> checks;
  return checks;
}

const char* started_as = nullptr;

// A check that hangs is killed, so that those after it still run.
void run_apart(const Check& check) {
  printf("# %s\n", check.name.c_str());
  const pid_t child = in_child([&] {
    if (mkdir(check.name.c_str(), 0755) != 0 || chdir(check.name.c_str()) != 0) _exit(2);
    signal(SIGALRM, SIG_DFL);
    check.body();
  });
  count_signal(SIGALRM);
  alarm(30);
  const std::string end = outcome(child);
  alarm(0);
  signals_counted = 0;
  if (end == "exit 0") return;
  printf("the check ended badly: %s\n", end.c_str());
  if (end != "EINTR") return;
  kill(child, SIGKILL);
  outcome(child);
}

int run_checks(const std::string& wanted) {
  bool found = false;
  for (const Check& check : all_checks()) {
    if (check.name == wanted) check.body();
    if (check.family == wanted) run_apart(check);
    found = found || check.name == wanted || check.family == wanted;
  }
  printf(found ? "# the end of %s\n" : "there is no check %s\n", wanted.c_str());
  return found ? 0 : 2;
}

int list_families() {
  std::set<std::string> families;
  for (const Check& check : all_checks()) families.insert(check.family);
  for (const std::string& family : families) puts(family.c_str());
  return 0;
}

}  // namespace

bool add_check(const char* family, const char* name, void (*body)()) {
  all_checks().push_back({family, std::string(family) + "." + name, body});
  return true;
}

const char* own_path() { return started_as; }

}  // namespace calls

int main(int count, char** arguments) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  calls::started_as = arguments[0];
  if (count < 2) return calls::list_families();
  if (std::string(arguments[1]) == "--report") return calls::report_process(arguments + 2);
  umask(022);
  return calls::run_checks(arguments[1]);
}
