#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

// The system calls of sockets.
namespace derail::kernel {

// These are in socket_calls.cpp.
Result sys_socket(Thread& thread, int family, int type, int protocol);
Result sys_socketpair(Thread& thread, int family, int type, int protocol, Pointer ends);
Result sys_bind(Thread& thread, int descriptor, Pointer name, int name_size);
Result sys_connect(Thread& thread, int descriptor, Pointer name, int name_size);
Result sys_listen(Thread& thread, int descriptor, unsigned backlog);
Result sys_accept(Thread& thread, int descriptor, Pointer name, Pointer name_size);
Result sys_accept4(Thread& thread, int descriptor, Pointer name, Pointer name_size, int flags);
Result sys_shutdown(Thread& thread, int descriptor, int how);
Result sys_getsockname(Thread& thread, int descriptor, Pointer name, Pointer name_size);
Result sys_getpeername(Thread& thread, int descriptor, Pointer name, Pointer name_size);
Result sys_getsockopt(Thread& thread, int descriptor, int level, int option, Pointer value,
                      Pointer value_size);
Result sys_setsockopt(Thread& thread, int descriptor, int level, int option, Pointer value,
                      int value_size);

// These are in message_calls.cpp.
Result sys_sendto(Thread& thread, int descriptor, Pointer bytes, std::uint64_t size, int flags,
                  Pointer name, int name_size);
Result sys_recvfrom(Thread& thread, int descriptor, Pointer bytes, std::uint64_t size, int flags,
                    Pointer name, Pointer name_size);
Result sys_sendmsg(Thread& thread, int descriptor, Pointer header, int flags);
Result sys_recvmsg(Thread& thread, int descriptor, Pointer header, int flags);
Result sys_sendmmsg(Thread& thread, int descriptor, Pointer headers, unsigned count, int flags);
Result sys_recvmmsg(Thread& thread, int descriptor, Pointer headers, unsigned count, int flags,
                    Pointer timeout);

}  // namespace derail::kernel
