// The calls that send and receive, and the control messages that go with them.

#include <derail/sim/program/sockets/internal/arguments.hpp>
#include <derail/sim/program/sockets/internal/calls.hpp>

#include <climits>
#include <cstddef>

namespace derail::kernel {
namespace {

/// Linux's limits for one message.
constexpr std::size_t most_passed_files = 253, most_control_bytes = 20'480;

/// A `msghdr`, whose pointers are a guest's.
struct MessageHeader {
  Pointer name;
  int name_size;
  Pointer parts;
  std::uint64_t part_count;
  Pointer controls;
  std::uint64_t controls_size;
  int flags;

  [[nodiscard]] Buffers buffers(const Memory& memory) const {
    if (part_count > IOV_MAX) throw CallError{EMSGSIZE};
    return Buffers::from_vector(memory, parts, part_count);
  }
};
static_assert(sizeof(MessageHeader) == sizeof(msghdr));

Result send_through(Thread& thread, Socket& socket, Outgoing message) {
  if ((message.flags & (MSG_OOB | MSG_FASTOPEN)) == 0) return socket.send(thread, message);
  thread.kernel.owner.lacks((message.flags & MSG_OOB) != 0 ? "MSG_OOB" : "MSG_FASTOPEN");
  return -EOPNOTSUPP;
}

// Nothing can send urgent data, and errors are not queued.
Result receive_through(Thread& thread, Socket& socket, Incoming& message) {
  if ((message.flags & MSG_OOB) != 0) return -EINVAL;
  if ((message.flags & MSG_ERRQUEUE) != 0) return -EAGAIN;
  return socket.receive(thread, message);
}

// The other control messages that a program may send only tune a real network.
std::vector<OpenFilePtr> passed_files(const Thread& thread, const MessageHeader& header) {
  if (header.controls_size == 0) return {};
  if (header.controls_size > most_control_bytes) throw CallError{ENOBUFS};
  const std::string bytes = thread.memory().read_bytes(header.controls, header.controls_size);
  std::vector<OpenFilePtr> files;
  for (std::string_view rest = bytes; rest.size() >= sizeof(cmsghdr);) {
    const auto control = value_in<cmsghdr>(rest);
    if (control.cmsg_len < sizeof control || control.cmsg_len > rest.size())
      throw CallError{EINVAL};
    if (control.cmsg_level == SOL_SOCKET && control.cmsg_type == SCM_RIGHTS) {
      for (std::size_t at = sizeof control; at + sizeof(int) <= control.cmsg_len;
           at += sizeof(int)) {
        files.push_back(thread.file(value_in<int>(rest.substr(at))));
      }
    }
    rest.remove_prefix(std::min(CMSG_ALIGN(control.cmsg_len), rest.size()));
  }
  if (files.size() > most_passed_files) throw CallError{EINVAL};
  return files;
}

/// Lays out control messages in the room that a guest has for them.
struct ControlWriter {
  std::size_t room;
  std::string bytes;
  bool is_truncated = false;

  [[nodiscard]] std::size_t room_for_value() const {
    return room - std::min(room, bytes.size() + sizeof(cmsghdr));
  }

  void add(const Control& control) {
    const std::string value = control.bytes.substr(0, room_for_value());
    is_truncated |= value.size() < control.bytes.size();
    if (value.empty()) return;
    cmsghdr header{};
    header.cmsg_len = CMSG_LEN(value.size());
    header.cmsg_level = control.level;
    header.cmsg_type = control.type;
    bytes += bytes_of(header) + value;
    bytes.resize(std::min(CMSG_ALIGN(bytes.size()), room));
  }

  // The files for which there is no room, or no descriptor, are closed.
  void add_files(const Thread& thread, const Incoming& message) {
    const int flags = (message.flags & MSG_CMSG_CLOEXEC) != 0 ? O_CLOEXEC : 0;
    std::string numbers;
    try {
      for (const OpenFilePtr& file : message.files) {
        if (numbers.size() + sizeof(int) > room_for_value()) break;
        numbers += bytes_of(thread.add_file(file, flags));
      }
    } catch (const CallError&) {
      is_truncated = true;
    }
    is_truncated |= numbers.size() / sizeof(int) < message.files.size();
    add({SOL_SOCKET, SCM_RIGHTS, numbers});
  }
};

Result send_message(Thread& thread, Socket& socket, Pointer address, int flags) {
  const auto header = thread.memory().read<MessageHeader>(address);
  const SocketName to = header.name ? read_socket_name(thread, header.name, header.name_size) : "";
  const Buffers buffers = header.buffers(thread.memory());
  return send_through(thread, socket, {buffers, flags, to, passed_files(thread, header)});
}

Result receive_message(Thread& thread, Socket& socket, Pointer address, int flags) {
  const Memory& memory = thread.memory();
  auto header = memory.read<MessageHeader>(address);
  if (header.name && header.name_size < 0) return -EINVAL;
  const Buffers buffers = header.buffers(memory);
  Incoming message{buffers, flags};
  const Result received = receive_through(thread, socket, message);
  if (received < 0) return received;

  if (header.name) {
    memory.write_bytes(header.name, std::string_view(message.from).substr(0, header.name_size));
    header.name_size = static_cast<int>(message.from.size());
  }
  ControlWriter writer{header.controls ? header.controls_size : 0};
  for (const Control& control : message.controls) writer.add(control);
  writer.add_files(thread, message);
  memory.write_bytes(header.controls, writer.bytes);
  header.controls_size = writer.bytes.size();
  header.flags = (flags & MSG_CMSG_CLOEXEC) | (message.is_truncated ? MSG_TRUNC : 0) |
                 (writer.is_truncated ? MSG_CTRUNC : 0);
  memory.write(address, header);
  return received;
}

/// Calls `transfer(header, how many came before it)` for each `mmsghdr`, until one fails. Only an
/// error of the first is reported.
Result each_message(const Thread& thread, Pointer headers, unsigned count, auto transfer) {
  unsigned done = 0;
  for (; done < std::min<unsigned>(count, IOV_MAX); ++done) {
    const Pointer header = headers + done * sizeof(mmsghdr);
    const Result size = transfer(header, done);
    if (size < 0) return done > 0 ? done : size;
    thread.memory().write(header + offsetof(mmsghdr, msg_len), static_cast<unsigned>(size));
  }
  return done;
}

}  // namespace

Result sys_sendto(Thread& thread, int descriptor, Pointer bytes, std::uint64_t size, int flags,
                  Pointer name, int name_size) {
  const SocketPtr socket = socket_at(thread, descriptor);
  const Buffers buffers(thread.memory(), bytes, size);
  return send_through(thread, *socket,
                      {buffers, flags, name ? read_socket_name(thread, name, name_size) : ""});
}

Result sys_recvfrom(Thread& thread, int descriptor, Pointer bytes, std::uint64_t size, int flags,
                    Pointer name, Pointer name_size) {
  const SocketPtr socket = socket_at(thread, descriptor);
  const Buffers buffers(thread.memory(), bytes, size);
  Incoming message{buffers, flags};
  const Result received = receive_through(thread, *socket, message);
  if (received >= 0 && name) write_socket_name(thread, message.from, name, name_size);
  return received;
}

Result sys_sendmsg(Thread& thread, int descriptor, Pointer header, int flags) {
  return send_message(thread, *socket_at(thread, descriptor), header, flags);
}

Result sys_recvmsg(Thread& thread, int descriptor, Pointer header, int flags) {
  return receive_message(thread, *socket_at(thread, descriptor), header, flags);
}

Result sys_sendmmsg(Thread& thread, int descriptor, Pointer headers, unsigned count, int flags) {
  const SocketPtr socket = socket_at(thread, descriptor);
  return each_message(thread, headers, count, [&](Pointer header, unsigned /*done*/) {
    return send_message(thread, *socket, header, flags);
  });
}

// As on Linux, the timeout ends no wait. It is only looked at between two messages.
Result sys_recvmmsg(Thread& thread, int descriptor, Pointer headers, unsigned count, int flags,
                    Pointer timeout) {
  const SocketPtr socket = socket_at(thread, descriptor);
  const Clock& clock = thread.kernel.clock;
  const Time deadline =
      timeout ? clock.after(checked_duration(thread.memory().read<timespec>(timeout))) : never;
  return each_message(thread, headers, count, [&](Pointer header, unsigned done) -> Result {
    if (done > 0 && (clock.now() >= deadline || socket->pending_error != 0)) return -EAGAIN;
    const bool has_enough = done > 0 && (flags & MSG_WAITFORONE) != 0;
    return receive_message(thread, *socket, header, flags | (has_enough ? MSG_DONTWAIT : 0));
  });
}

}  // namespace derail::kernel
