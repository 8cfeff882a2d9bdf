#pragma once

#include <derail/model/broker/files.hpp>

#include <memory>
#include <string>

namespace derail::broker {

/// Opens a real directory, which is made if its parent exists. It stays locked until the result is
/// destroyed or the process ends: a second opener gets `device_or_resource_busy`. The lock is on
/// a file `.lock` in it, which `list` leaves out, so that it holds between clients of NFS too.
[[nodiscard]] FileResult<std::unique_ptr<Files>> open_posix_files(const std::string& directory);

}  // namespace derail::broker
