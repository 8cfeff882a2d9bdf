#pragma once

#include <derail/model/broker/files.hpp>
#include <derail/sim/world/disk/disk.hpp>

#include <map>
#include <string>

namespace derail::laws {

/// A directory of a simulated disk, as the files of a broker's journal. It keeps files open, so
/// make one at each start of a node, and let nothing else change the directory meanwhile.
class DiskFiles final : public broker::Files {
 public:
  /// The directory is made if it is missing. Its parent must exist.
  explicit DiskFiles(Disk disk, std::string directory = "");

  broker::FileResult<std::vector<broker::FileInfo>> list() override;
  broker::FileResult<std::string> read(std::string_view name, std::uint64_t offset,
                                       std::size_t size) override;
  broker::FileResult<void> create(std::string_view name) override;
  broker::FileResult<void> append(std::string_view name, std::string_view bytes) override;
  broker::FileResult<void> rewrite(std::string_view name, std::uint64_t offset,
                                   std::string_view bytes) override;
  broker::FileResult<void> truncate(std::string_view name, std::uint64_t size) override;
  broker::FileResult<void> remove(std::string_view name) override;
  broker::FileResult<void> sync(std::string_view name) override;
  broker::FileResult<void> sync_directory() override;

 private:
  DiskResult<void> make_directory();
  DiskResult<File> file(std::string_view name);
  [[nodiscard]] std::string path_of(std::string_view name) const;

  Disk disk_;
  std::string directory_;
  bool directory_saved_;
  std::map<std::string, File, std::less<>> open_;
};

}  // namespace derail::laws
