#pragma once

#include <derail/sim/world/libc/internal/libc.hpp>

#include <cstdio>
#include <string_view>

// What the files of interposers share. Each of these does nothing outside a node.
namespace derail::detail {

/// An argument or a result of a call, as it lies in a register.
using Word = long;

inline const char* text_at(Word address) {
  return reinterpret_cast<const char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// These fail the run unless the scenario allows the call. They give true, and set errno, if the
// call must fail: halted code cannot be stopped, and nothing that it does may have an effect.

bool refuses(Escape escape, const LibcCall& call, const char* subject = nullptr);
bool refuses_open(const char* path, int flags, const LibcCall& call);
bool refuses_write(int descriptor, const LibcCall& call);
bool refuses_close(int first, int last, const LibcCall& call);

/// Gives the result of a call that may have made a process.
Word after_fork(Word result);

/// Fills `bytes` if the descriptor is /dev/random or /dev/urandom, and says whether it did.
bool read_entropy(int descriptor, void* bytes, std::size_t size);
/// Takes a stream that has just been opened. If it reads such a device, this gives another.
std::FILE* with_simulated_entropy(std::FILE* stream);

}  // namespace derail::detail
