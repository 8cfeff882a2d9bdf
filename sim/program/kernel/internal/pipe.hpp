#pragma once

#include <derail/sim/program/kernel/internal/open_file.hpp>

namespace derail::kernel {

class Kernel;

/// The buffer of a pipe or a FIFO, which its ends share.
struct Pipe;

std::shared_ptr<Pipe> make_pipe(Kernel& kernel);

/// Opens an end of a FIFO with the flags of `open`, and waits for the other end as Linux does.
/// Gives the new descriptor or an error.
Result open_fifo(Thread& thread, const std::shared_ptr<Pipe>& pipe, int flags);

}  // namespace derail::kernel
