// The files of /proc and /sys that runtimes and servers read. Nothing of the host shows in them.

#include <derail/sim/engine/hash.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/files/internal/made_up.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>
#include <derail/sim/world/nodes/internal/process.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <climits>

namespace derail::kernel {
namespace {

// What a process really holds depends on the host, so each is said to hold this much.
constexpr std::uint64_t virtual_pages = 65536, resident_pages = 4096;
constexpr Duration clock_tick = 10ms;

constexpr std::string_view mounts_text =
    "/dev/sda1 / ext4 ro 0 0\n/dev/sdb /data ext4 rw 0 0\nproc /proc proc ro 0 0\n"
    "tmpfs /tmp tmpfs rw 0 0\ntmpfs /dev/shm tmpfs rw 0 0\n";
constexpr std::string_view mountinfo_text =
    "1 1 8:1 / / ro - ext4 /dev/sda1 ro\n2 1 8:16 / /data rw - ext4 /dev/sdb rw\n"
    "3 1 0:20 / /proc ro - proc proc ro\n4 1 0:21 / /tmp rw - tmpfs tmpfs rw\n"
    "5 1 0:22 / /dev/shm rw - tmpfs tmpfs rw\n";

std::optional<int> number_in(std::string_view name) {
  const auto number = parse_integer(name);
  if (!number || *number < 0 || *number > INT_MAX || std::to_string(*number) != name) return {};
  return static_cast<int>(*number);
}

std::string each_with_a_zero(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) (text += word) += '\0';
  return text;
}

std::string name_of(const Process& process) {
  if (!process.threads.empty()) return process.threads.front()->name;
  return std::string(last_name_of(process.executable).substr(0, 15));
}

int parent_id(const Process& process) {
  return process.parent != nullptr ? number_of(process.parent->pid) : 1;
}

char state_of(const Process& process) {
  return process.has_ended() ? 'Z' : process.stopped ? 'T' : 'S';
}

std::string maps_text(const Process& process) {
  if (process.has_ended()) return "";
  std::string text;
  for (const Mapping& mapping : process.memory().map()) {
    // The memfd that stands for a guest's own file is named by that file's path.
    std::string_view name = mapping.name;
    constexpr std::string_view memfd = "/memfd:", deleted = " (deleted)";
    if (name.starts_with(memfd) && name.substr(memfd.size()).starts_with('/')) {
      name.remove_prefix(memfd.size());
      if (name.ends_with(deleted)) name.remove_suffix(deleted.size());
    }
    const std::string line =
        fmt::format("{:08x}-{:08x} {} {:08x} {} {} ", mapping.begin.address, mapping.end.address,
                    mapping.permissions, mapping.offset, mapping.inode == 0 ? "00:00" : "08:01",
                    mapping.inode == 0 ? 0 : fixed_status(Mount::host, name, 0).st_ino);
    text += name.empty() ? line + '\n' : fmt::format("{:<73}{}\n", line, name);
  }
  return text;
}

// The JVM finds its first thread's stack from the field `startstack`.
std::string stat_text(const Process& process) {
  constexpr std::uint64_t in_the_stack = 0x7fffffffe000;
  std::string text = fmt::format(
      "{} ({}) {} {} {} {} 0 -1 4194304 0 0 0 0 {} 0 {} 0 20 {} {} 0 0 {} {} {} 0 0 {}",
      number_of(process.pid), name_of(process), state_of(process), parent_id(process),
      number_of(process.group), number_of(process.session), process.cpu_time / clock_tick,
      process.children_cpu_time / clock_tick, process.niceness, process.threads.size(),
      virtual_pages * page_size, resident_pages, RLIM_INFINITY, in_the_stack);
  for (int field = 29; field <= 52; ++field) text += " 0";
  return text + '\n';
}

std::string status_text(const Process& process) {
  return fmt::format(
      "Name:\t{0}\nUmask:\t{1:04o}\nState:\t{2}\nTgid:\t{3}\nPid:\t{3}\nPPid:\t{4}\nTracerPid:\t0\n"
      "Uid:\t{5}\t{5}\t{5}\t{5}\nGid:\t{5}\t{5}\t{5}\t{5}\nVmPeak:\t{6} kB\nVmSize:\t{6} kB\n"
      "VmHWM:\t{7} kB\nVmRSS:\t{7} kB\nThreads:\t{8}\nCpus_allowed_list:\t0-{9}\n",
      name_of(process), process.umask, state_of(process), number_of(process.pid),
      parent_id(process), guest_user, virtual_pages * page_size / 1024,
      resident_pages * page_size / 1024, process.threads.size(), guest_cores - 1);
}

std::string limits_text(const Process& process) {
  std::string text;
  const auto add_row = [&](auto name, auto soft, auto hard, auto units) {
    text += fmt::format("{:<26}{:<21}{:<21}{:<10}\n", name, soft, hard, units);
  };
  const auto add = [&](std::string_view name, int resource, std::string_view units) {
    const auto shown = [](rlim_t limit) {
      return limit == RLIM_INFINITY ? "unlimited" : std::to_string(limit);
    };
    add_row(name, shown(process.limits[resource].rlim_cur),
            shown(process.limits[resource].rlim_max), units);
  };
  add_row("Limit", "Soft Limit", "Hard Limit", "Units");
  add("Max file size", RLIMIT_FSIZE, "bytes");
  add("Max stack size", RLIMIT_STACK, "bytes");
  add("Max processes", RLIMIT_NPROC, "processes");
  add("Max open files", RLIMIT_NOFILE, "files");
  add("Max address space", RLIMIT_AS, "bytes");
  return text;
}

/// A link that leads to a file which is open, whatever its name is now.
class OpeningLink final : public MadeUpVnode {
 public:
  OpeningLink(std::string path, OpenFilePtr file)
      : MadeUpVnode(std::move(path), S_IFLNK | 0700), file_(std::move(file)) {}

  [[nodiscard]] std::string target(const Thread* /*reader*/) const override {
    return file_->name();
  }
  [[nodiscard]] VnodePtr referent() const override { return vnode_of(file_); }

 private:
  OpenFilePtr file_;
};

class SelfLink final : public MadeUpVnode {
 public:
  SelfLink(std::string path, bool is_of_thread)
      : MadeUpVnode(std::move(path), S_IFLNK | 0777), is_of_thread_(is_of_thread) {}

  [[nodiscard]] std::string target(const Thread* reader) const override {
    if (reader == nullptr) return "";
    const std::string process = std::to_string(number_of(reader->process.pid));
    return is_of_thread_ ? fmt::format("{}/task/{}", process, number_of(reader->tid)) : process;
  }

 private:
  bool is_of_thread_;
};

/// A directory that also has an entry for each of some numbers, which come and go.
class NumberedDirectory final : public MadeUpDirectory {
 public:
  using Numbers = std::function<std::vector<int>()>;
  using Maker = std::function<VnodePtr(int number, std::string path)>;

  NumberedDirectory(std::string path, Numbers numbers, Maker make)
      : MadeUpDirectory(std::move(path)), numbers_(std::move(numbers)), make_(std::move(make)) {}

  VnodePtr child(std::string_view name) override {
    const auto number = number_in(name);
    if (!number) return MadeUpDirectory::child(name);
    return std::ranges::count(numbers_(), *number) > 0 ? make_(*number, path_in(path(), name))
                                                       : nullptr;
  }

  std::vector<Listed> list() override {
    std::vector<Listed> names = MadeUpDirectory::list();
    for (const int number : numbers_()) {
      const std::string name = std::to_string(number);
      const VnodePtr node = make_(number, path_in(path(), name));
      names.push_back({name, node->status().st_ino, node->type});
    }
    return names;
  }

 private:
  Numbers numbers_;
  Maker make_;
};

// What is open may outlast its process, and must not keep it alive, so it holds only the id.
VnodePtr descriptors_directory(const Kernel& kernel, Pid id, std::string path) {
  const auto numbers = [&kernel, id] {
    std::vector<int> open;
    const Process* const process = kernel.find_process(id);
    for (int i = 0; process != nullptr && i < std::ssize(process->descriptors.entries()); ++i) {
      if (process->descriptors.entries()[i].file != nullptr) open.push_back(i);
    }
    return open;
  };
  return std::make_shared<NumberedDirectory>(
      std::move(path), numbers, [&kernel, id](int number, std::string link) {
        return std::make_shared<OpeningLink>(std::move(link),
                                             kernel.find_process(id)->descriptors.find(number));
      });
}

std::shared_ptr<MadeUpDirectory> task_directory(const Kernel& kernel, Pid id,
                                                const std::string& path) {
  const Process& process = *kernel.find_process(id);
  auto directory = std::make_shared<MadeUpDirectory>(path);
  const auto report = [&](std::string_view name, std::string (*write)(const Process&)) {
    directory->add_report(name, [&kernel, id, write] {
      const Process* const living = kernel.find_process(id);
      if (living == nullptr) throw CallError{ESRCH};
      return write(*living);
    });
  };
  report("cmdline", [](const Process& of) { return each_with_a_zero(of.arguments); });
  report("environ", [](const Process& of) { return each_with_a_zero(of.environment); });
  report("comm", [](const Process& of) { return name_of(of) + '\n'; });
  report("limits", limits_text);
  report("maps", maps_text);
  report("stat", stat_text);
  report("status", status_text);
  directory->add_text("statm", fmt::format("{} {} 0 0 0 0 0\n", virtual_pages, resident_pages));
  directory->add_text("cgroup", "0::/\n");
  directory->add_text("mounts", std::string(mounts_text));
  directory->add_text("mountinfo", std::string(mountinfo_text));
  if (process.has_ended()) return directory;
  directory->add_link("root", "/");
  directory->add_link("exe", process.executable);
  directory->add("cwd", std::make_shared<OpeningLink>(path + "/cwd", process.directory));
  directory->add("fd", descriptors_directory(kernel, id, path + "/fd"));
  return directory;
}

VnodePtr process_directory(const Kernel& kernel, Pid id, const std::string& path) {
  const auto thread_ids = [&kernel, id] {
    std::vector<int> ids;
    if (const Process* const process = kernel.find_process(id)) {
      for (const Thread* const thread : process->threads) ids.push_back(number_of(thread->tid));
    }
    return ids;
  };
  const auto make = [&kernel, id](int thread, const std::string& below) {
    auto directory = task_directory(kernel, id, below);
    directory->add_text("comm", kernel.find_thread(Pid(thread))->name + '\n');
    return directory;
  };
  auto directory = task_directory(kernel, id, path);
  directory->add("task", std::make_shared<NumberedDirectory>(path + "/task", thread_ids, make));
  return directory;
}

std::string random_uuid(Kernel& kernel) {
  std::array<std::uint16_t, 8> parts{};
  kernel.fill_randomly(parts.data(), sizeof parts);
  return fmt::format("{:04x}{:04x}-{:04x}-4{:03x}-8{:03x}-{:04x}{:04x}{:04x}\n", parts[0], parts[1],
                     parts[2], parts[3] >> 4, parts[4] >> 4, parts[5], parts[6], parts[7]);
}

void add_machine_files(MadeUpDirectory& proc, Kernel& kernel) {
  std::string cpuinfo, cores_used = "cpu  0 0 0 0 0 0 0 0 0 0\n";
  for (int core = 0; core < guest_cores; ++core) {
    cpuinfo += fmt::format(
        "processor\t: {0}\nmodel name\t: Simulated processor\ncpu MHz\t\t: 1000.000\n"
        "physical id\t: 0\nsiblings\t: {1}\ncore id\t\t: {0}\ncpu cores\t: {1}\n"
        "flags\t\t: fpu tsc cx8 cmov mmx fxsr sse sse2\n\n",
        core, guest_cores);
    cores_used += fmt::format("cpu{} 0 0 0 0 0 0 0 0 0 0\n", core);
  }
  proc.add_text("cpuinfo", cpuinfo);
  proc.add_report("stat", [&kernel, cores_used] {
    const Duration boot = kernel.clock.wall() - kernel.clock.monotonic();
    return fmt::format("{}intr 0\nctxt 0\nbtime {}\nprocesses {}\n", cores_used, boot / 1s,
                       kernel.processes.size());
  });
  proc.add_report("uptime", [&kernel] {
    const std::int64_t ticks = kernel.clock.monotonic() / clock_tick;
    return fmt::format("{}.{:02} 0.00\n", ticks / 100, ticks % 100);
  });
  proc.add_text("meminfo",
                fmt::format("MemTotal: {0} kB\nMemFree: {1} kB\nMemAvailable: {1} kB\n"
                            "Buffers: 0 kB\nCached: 0 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n"
                            "Hugepagesize: 2048 kB\n",
                            guest_memory / 1024, guest_memory / 2048));
  proc.add_text("loadavg", "0.00 0.00 0.00 1/1 1\n");
  proc.add_text("version", fmt::format("Linux version {}\n", guest_release));
  proc.add_text("filesystems", "nodev\tproc\nnodev\ttmpfs\n\text4\n");
  proc.add_link("mounts", "self/mounts");

  MadeUpDirectory& settings = proc.directory("sys");
  settings.add_text("kernel/hostname", fmt::format("{}\n", kernel.node.label.text()));
  settings.add_text("kernel/osrelease", fmt::format("{}\n", guest_release));
  settings.add_text("kernel/pid_max", "4194304\n");
  settings.add_text("kernel/random/boot_id",
                    fmt::format("{:08x}-0000-4000-8000-{:012x}\n", kernel.node.starts,
                                scramble(kernel.node.label.hash()) >> 16));
  settings.add_report("kernel/random/uuid", [&kernel] { return random_uuid(kernel); });
  settings.add_text("net/core/somaxconn", "4096\n");
  settings.add_text("vm/max_map_count", "65530\n");
  settings.add_text("vm/overcommit_memory", "1\n");
}

}  // namespace

void add_proc_and_sys(MadeUpDirectory& root, Kernel& kernel) {
  const auto process_ids = [&kernel] {
    std::vector<int> ids;
    ids.reserve(kernel.processes.size());
    for (const auto& entry : kernel.processes) ids.push_back(number_of(entry.first));
    return ids;
  };
  const auto proc = std::make_shared<NumberedDirectory>(
      "/proc", process_ids, [&kernel](int id, const std::string& path) {
        return process_directory(kernel, Pid(id), path);
      });
  proc->add("self", std::make_shared<SelfLink>("/proc/self", false));
  proc->add("thread-self", std::make_shared<SelfLink>("/proc/thread-self", true));
  add_machine_files(*proc, kernel);
  root.add("proc", proc);

  MadeUpDirectory& cores = root.directory("sys/devices/system/cpu");
  for (const char* const name : {"online", "possible", "present"}) {
    cores.add_text(name, fmt::format("0-{}\n", guest_cores - 1));
  }
  for (int core = 0; core < guest_cores; ++core) cores.directory(fmt::format("cpu{}", core));
}

}  // namespace derail::kernel
