#pragma once

#include <derail/sim/program/tracing/internal/tracee.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

// The few things that derail must know of a guest's machine code.
namespace derail::kernel {

/// `hlt`, which faults outside the kernel. It replaces the first byte of an opcode.
inline constexpr char trap_opcode = '\xf4';

/// Carry, parity, adjust, zero, sign and overflow.
inline constexpr unsigned long long arithmetic_flags = 0x8d5;

/// Gives the offsets in an ELF file of the opcodes of `rdrand`, `rdseed` and `rdpid`. No processor
/// can trap these, and many cannot hide them from `cpuid`, so derail replaces them. It finds those
/// in functions that have unwinding tables, which tell code from data.
std::vector<std::uint64_t> random_instructions_in(int file);

/// If the thread has faulted on one of those or on `rdtsc`, this does the instruction with the
/// value that it asks for, and gives true.
bool emulate_trapped(Tracee& thread, std::uint64_t time_stamp,
                     const std::function<std::uint64_t()>& random_bits);

/// The memory that an instruction may change.
struct Store {
  Pointer start;
  std::size_t size;
};

/// Gives those of the thread's next instruction. It gives nothing for one that enters the kernel,
/// or whose stores it cannot tell.
std::optional<std::vector<Store>> stores_of_next_instruction(const Tracee& thread);

}  // namespace derail::kernel
