#pragma once

#include <derail/sim/program/files/internal/vnode.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

namespace derail::kernel {

class Inotify;

/// The inotify instances of one life of a node. Only the files of a volume ever have events.
class FileWatchers {
 public:
  /// Tells those who watch `file` of an event. If it is a directory, `name` may be one of its
  /// names.
  void announce(FileId file, std::uint32_t event, std::string_view name = "",
                std::uint32_t cookie = 0) const;

  std::vector<Inotify*> instances;
  std::uint32_t last_cookie = 0;  ///< A cookie pairs the two events of a rename.
};

}  // namespace derail::kernel
