// The files of /etc that tell of the machine, its users and its network. The rest are the host's.

#include <derail/sim/program/files/internal/made_up.hpp>
#include <derail/sim/world/internal/simulation.hpp>
#include <derail/sim/world/network/internal/socket_address.hpp>

#include <fmt/format.h>

namespace derail::kernel {
namespace {

std::string hosts_text(const detail::Roster& nodes) {
  std::string text = "127.0.0.1 localhost\n";
  for (const auto& node : nodes.all) {
    const detail::Ip ip = detail::ip_of(node->address());
    text += fmt::format("{}.{}.{}.{} {}\n", ip >> 24, ip >> 16 & 255, ip >> 8 & 255, ip & 255,
                        node->label.text());
  }
  return text;
}

}  // namespace

void add_etc(MadeUpDirectory& root, const Kernel& kernel) {
  MadeUpDirectory& etc = root.directory("etc");
  const Label& name = kernel.node.label;
  etc.add_text("passwd", fmt::format("root:x:0:0:root:/root:/bin/sh\n"
                                     "derail:x:{0}:{0}:derail:/data:/bin/sh\n"
                                     "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n",
                                     guest_user));
  etc.add_text("group", fmt::format("root:x:0:\nderail:x:{}:\nnogroup:x:65534:\n", guest_user));
  etc.add_text("hostname", fmt::format("{}\n", name.text()));
  etc.add_text("machine-id", fmt::format("{:016x}{:016x}\n", scramble(name.hash()), name.hash()));
  etc.add_text("hosts", hosts_text(kernel.node.sim.nodes));
  // Without `dns`, Go 1.19 gives neither an address nor an error for a name that is unknown.
  etc.add_text("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
  etc.add_text("resolv.conf", "nameserver 127.0.0.1\n");
  etc.add_text("host.conf", "multi on\n");
  etc.add_text("gai.conf", "");
  etc.add_text("timezone", "Etc/UTC\n");
  etc.add_link("localtime", "/usr/share/zoneinfo/Etc/UTC");
  etc.add_link("mtab", "/proc/self/mounts");
}

}  // namespace derail::kernel
