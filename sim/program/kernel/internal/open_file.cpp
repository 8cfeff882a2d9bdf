#include <derail/sim/program/kernel/internal/open_file.hpp>

namespace derail::kernel {

struct stat OpenFile::status() const { return plain_status(0600); }

struct stat plain_status(mode_t mode, std::uint64_t inode) {
  struct stat status{};
  status.st_dev = 8;
  status.st_ino = inode;
  status.st_mode = mode;
  status.st_nlink = 1;
  status.st_uid = status.st_gid = guest_user;
  status.st_blksize = page_size;
  return status;
}

}  // namespace derail::kernel
