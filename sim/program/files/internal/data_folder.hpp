#pragma once

#include <string>

namespace derail::detail {
struct Process;
}

namespace derail::kernel {

/// Makes a node's disk a program's, and copies a folder of the host into it, synced. The folder is
/// "" if there is none. Call it while the world is built. Throws InputError, naming the file and
/// the cause, if the folder cannot be read or does not fit.
void prepare_disk(detail::Process& node, const std::string& host_folder);

}  // namespace derail::kernel
