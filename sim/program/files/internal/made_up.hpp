#pragma once

#include <derail/sim/program/files/internal/vnode.hpp>

#include <functional>
#include <map>
#include <string>

// Files that exist only for guests, such as those of /proc. None can be changed.
namespace derail::kernel {

class MadeUpVnode : public Vnode {
 public:
  MadeUpVnode(std::string path, mode_t mode)
      : Vnode(mode & S_IFMT), path_(std::move(path)), mode_(mode) {}

  [[nodiscard]] std::string path() const override { return path_; }
  [[nodiscard]] struct stat status() const override {
    return fixed_status(Mount::made_up, path_, mode_);
  }

 private:
  std::string path_;
  mode_t mode_;
};

class MadeUpDirectory : public MadeUpVnode {
 public:
  explicit MadeUpDirectory(std::string path) : MadeUpVnode(std::move(path), S_IFDIR | 0755) {}

  VnodePtr child(std::string_view name) override;
  std::vector<Listed> list() override;

  // These take a path below this directory, and make the directories on the way to it.

  MadeUpDirectory& directory(std::string_view below);
  void add(std::string_view below, VnodePtr node);
  void add_text(std::string_view below, std::string text);
  /// Adds a file whose text is written each time that it is read from its start.
  void add_report(std::string_view below, std::function<std::string()> write);
  void add_link(std::string_view below, std::string target);

  /// If this is set, the names of that directory show too, unless this one has them.
  VnodePtr behind;

 private:
  std::map<std::string, VnodePtr, std::less<>> children_;
};

// These fill the root of a node.

void add_devices(MadeUpDirectory& root);
void add_etc(MadeUpDirectory& root, const Kernel& kernel);
void add_proc_and_sys(MadeUpDirectory& root, Kernel& kernel);

}  // namespace derail::kernel
