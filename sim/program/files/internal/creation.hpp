#pragma once

#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/files/internal/volume.hpp>

// How the calls of several families make a file. Errors are positive numbers.
namespace derail::kernel {

struct NewFile {
  detail::InodeType type;
  mode_t mode;              ///< The umask is still to be applied.
  std::string_view target;  ///< It is for a symbolic link.
};

/// Gives the directory as one whose names the guest may change.
tl::expected<StoredPtr, int> changeable(const VnodePtr& directory);

/// These make a file where nothing is yet, and may block.
tl::expected<StoredPtr, int> create_at(Thread& thread, const Location& location,
                                       const NewFile& file);
tl::expected<StoredPtr, int> create_at(Thread& thread, int directory, std::string_view path,
                                       const NewFile& file);

}  // namespace derail::kernel
