#pragma once

#include <derail/model/broker/files.hpp>

#include <memory>
#include <string>

namespace derail::broker {

/// The files of a real directory, which is made if its parent exists. It stays locked until the
/// result is destroyed or the process ends: a second opener gets `device_or_resource_busy`.
[[nodiscard]] FileResult<std::unique_ptr<Files>> open_posix_files(const std::string& directory);

}  // namespace derail::broker
