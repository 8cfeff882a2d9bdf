#include <derail/scenarios/pubsub/internal/stored_files.hpp>

#include <algorithm>

namespace derail::scenarios {
namespace {

using broker::FileResult;
using broker::MemoryFiles;

/// What a trace shows of a call, in place of its raw bytes.
struct FileTarget {
  std::string_view name;
  std::optional<std::uint64_t> bytes;

  [[nodiscard]] std::string describe() const {
    if (!bytes) return std::string(name);
    return fmt::format("{}, {} {}", name, *bytes, *bytes == 1 ? "byte" : "bytes");
  }
};

template <class Action>
struct FileCall : FileTarget {
  Action& action;
  std::invoke_result_t<Action&, MemoryFiles&>& result;
};

std::error_code as_file_error(StoreFailure failure) {
  return std::make_error_code(failure.too_large ? std::errc::file_too_large : std::errc::io_error);
}

/// Only reads give a value.
template <class Action>
auto call_volume(Store<FileVolume> store, Label label, FileTarget target, Action action) {
  using Answer = std::invoke_result_t<Action&, MemoryFiles&>;
  Answer result;
  const FileCall<Action> call{target, action, result};
  const auto perform = [](const FileVolume& volume, const FileCall<Action>& made) {
    made.result = made.action(volume.files);
  };
  const auto reported = std::is_void_v<typename Answer::value_type>
                            ? store.write(label, perform, call)
                            : store.read(label, perform, call);
  if (!reported) result = fail(as_file_error(reported.error()));
  return result;
}

}  // namespace

FileResult<std::vector<broker::FileInfo>> StoredFiles::list() {
  return call_volume(store_, "list", {}, [](MemoryFiles& files) { return files.list(); });
}

FileResult<std::string> StoredFiles::read(std::string_view name, std::uint64_t offset,
                                          std::size_t size) {
  return call_volume(store_, "read", {name, size},
                     [&](MemoryFiles& files) { return files.read(name, offset, size); });
}

FileResult<void> StoredFiles::create(std::string_view name) {
  return call_volume(store_, "create", {name},
                     [&](MemoryFiles& files) { return files.create(name); });
}

FileResult<void> StoredFiles::append(std::string_view name, std::string_view bytes) {
  const auto write = [&](std::string_view piece) {
    return call_volume(store_.of_size(piece.size()), "append", {name, piece.size()},
                       [&](MemoryFiles& files) { return files.append(name, piece); });
  };
  if (bytes.size() < 2 || !self_.rarely("append in two pieces")) return write(bytes);
  // A crash or a failure between the pieces leaves a torn record.
  const std::size_t split = 1 + self_.choose("first piece", bytes.size() - 1);
  return write(bytes.substr(0, split)).and_then([&] { return write(bytes.substr(split)); });
}

FileResult<void> StoredFiles::truncate(std::string_view name, std::uint64_t size) {
  return call_volume(store_, "truncate", {name, size},
                     [&](MemoryFiles& files) { return files.truncate(name, size); });
}

FileResult<void> StoredFiles::remove(std::string_view name) {
  return call_volume(store_, "remove", {name},
                     [&](MemoryFiles& files) { return files.remove(name); });
}

FileResult<broker::Extent> StoredWitness::load() {
  return store_.read("load", [](broker::Extent stored) { return stored; }).map_error(as_file_error);
}

FileResult<void> StoredWitness::raise(broker::Extent extent) {
  const auto raise_both = [](broker::Extent& stored, broker::Extent to) {
    stored = {std::max(stored.pruned, to.pruned), std::max(stored.last, to.last)};
  };
  return store_.write("raise", raise_both, extent).map_error(as_file_error);
}

}  // namespace derail::scenarios
