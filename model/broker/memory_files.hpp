#pragma once

#include <derail/model/broker/files.hpp>

#include <functional>
#include <map>
#include <string>

namespace derail::broker {

/// Keeps files in memory. Nothing fails, and every change is as good as synced.
class MemoryFiles final : public Files {
 public:
  using Contents = std::map<std::string, std::string, std::less<>>;

  FileResult<std::vector<FileInfo>> list() override;
  FileResult<std::string> read(std::string_view name, std::uint64_t offset,
                               std::size_t size) override;
  FileResult<void> create(std::string_view name) override;
  FileResult<void> append(std::string_view name, std::string_view bytes) override;
  FileResult<void> truncate(std::string_view name, std::uint64_t size) override;
  FileResult<void> remove(std::string_view name) override;
  FileResult<void> sync(std::string_view /*name*/) override { return {}; }
  FileResult<void> sync_directory() override { return {}; }

  /// Holds each file's bytes by name, to look at or to damage.
  [[nodiscard]] Contents& contents() { return contents_; }

 private:
  FileResult<std::string*> find(std::string_view name);

  Contents contents_;
};

}  // namespace derail::broker
