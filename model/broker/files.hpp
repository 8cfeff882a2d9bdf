#pragma once

#include <derail/model/result.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace derail::broker {

template <class Value>
using FileResult = Result<Value, std::error_code>;

struct FileInfo {
  std::string name;
  std::uint64_t size = 0;
};

/// This is the one flat directory that a journal lives in.
///
/// A change shows at once, but a crash may lose, keep or tear it until it is synced: a file's
/// bytes and size by `sync`, its creation or removal by `sync_directory`. A call that fails may
/// have had all, part or none of its effect. Bytes whose sync failed may vanish, or stay readable
/// though no later sync saves them. Calls come one at a time, and may block or throw.
class Files {
 public:
  virtual ~Files() = default;

  /// Lists every file, in any order.
  [[nodiscard]] virtual FileResult<std::vector<FileInfo>> list() = 0;

  /// Reads `size` bytes from `offset`, or fewer if the file ends first.
  [[nodiscard]] virtual FileResult<std::string> read(std::string_view name, std::uint64_t offset,
                                                     std::size_t size) = 0;

  /// Makes an empty file. The journal never asks for a name that is taken.
  [[nodiscard]] virtual FileResult<void> create(std::string_view name) = 0;

  /// Fails with `file_too_large` if the file or the write would pass a fixed limit.
  [[nodiscard]] virtual FileResult<void> append(std::string_view name, std::string_view bytes) = 0;

  /// Writes `bytes`, which the file already shows at `offset`, in that place again, so that the
  /// next sync saves them even if an earlier one failed. The default does nothing, which is right
  /// only for files whose failed syncs keep their writes. Those of Linux do not.
  [[nodiscard]] virtual FileResult<void> rewrite(std::string_view /*name*/,
                                                 std::uint64_t /*offset*/,
                                                 std::string_view /*bytes*/) {
    return {};
  }

  /// Cuts the file to `size` bytes, which is at most its size.
  [[nodiscard]] virtual FileResult<void> truncate(std::string_view name, std::uint64_t size) = 0;

  /// Succeeds if the file is already gone.
  [[nodiscard]] virtual FileResult<void> remove(std::string_view name) = 0;

  [[nodiscard]] virtual FileResult<void> sync(std::string_view name) = 0;
  [[nodiscard]] virtual FileResult<void> sync_directory() = 0;
};

/// Passes every call to other files. Derive from it to change only some.
class ForwardingFiles : public Files {
 public:
  explicit ForwardingFiles(Files& inner) : inner_(inner) {}

  FileResult<std::vector<FileInfo>> list() override { return inner_.list(); }
  FileResult<std::string> read(std::string_view name, std::uint64_t offset,
                               std::size_t size) override {
    return inner_.read(name, offset, size);
  }
  FileResult<void> create(std::string_view name) override { return inner_.create(name); }
  FileResult<void> append(std::string_view name, std::string_view bytes) override {
    return inner_.append(name, bytes);
  }
  FileResult<void> rewrite(std::string_view name, std::uint64_t offset,
                           std::string_view bytes) override {
    return inner_.rewrite(name, offset, bytes);
  }
  FileResult<void> truncate(std::string_view name, std::uint64_t size) override {
    return inner_.truncate(name, size);
  }
  FileResult<void> remove(std::string_view name) override { return inner_.remove(name); }
  FileResult<void> sync(std::string_view name) override { return inner_.sync(name); }
  FileResult<void> sync_directory() override { return inner_.sync_directory(); }

 private:
  Files& inner_;
};

}  // namespace derail::broker
