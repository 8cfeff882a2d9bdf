#include <derail/sim/case/internal/atomic_file.hpp>
#include <derail/sim/isolation/internal/system.hpp>

#include <fcntl.h>

#include <cstdio>
#include <filesystem>

namespace derail::detail {

void replace_file(const std::string& path, std::string_view contents) {
  const std::string failure = "cannot write " + path;
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw std::system_error(error, failure);

  const std::string draft = path + "." + std::to_string(getpid()) + ".tmp";
  try {
    const Descriptor file(
        checked(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), failure));
    while (!contents.empty()) {
      contents.remove_prefix(checked(write(file.get(), contents.data(), contents.size()), failure));
    }
    checked(fsync(file.get()), failure);
    checked(std::rename(draft.c_str(), path.c_str()), failure);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  fsync(Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

}  // namespace derail::detail
