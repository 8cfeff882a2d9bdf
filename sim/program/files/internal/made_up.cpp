#include <derail/sim/program/files/internal/made_up.hpp>
#include <derail/sim/program/files/internal/open_vnode.hpp>

#include <algorithm>

namespace derail::kernel {
namespace {

using TextWriter = std::function<std::string()>;

class OpenText final : public OpenRegular {
 public:
  OpenText(Kernel& kernel, VnodePtr opened, int open_flags, const TextWriter& write)
      : OpenRegular(kernel, std::move(opened), open_flags), write_(write) {}

  Result read(Thread& /*thread*/, const Buffers& into,
              std::optional<std::uint64_t> offset) override {
    if (offset.value_or(position_) == 0 || text_.empty()) text_ = write_();
    return read_pieces(into, offset, [&](std::uint64_t from, std::size_t most) {
      return std::string_view(text_).substr(std::min(from, text_.size()), most);
    });
  }

 private:
  const TextWriter& write_;
  std::string text_;
};

class TextVnode final : public MadeUpVnode {
 public:
  TextVnode(std::string path, TextWriter write, std::size_t size)
      : MadeUpVnode(std::move(path), S_IFREG | 0444), write_(std::move(write)), size_(size) {}

  [[nodiscard]] struct stat status() const override {
    return fixed_status(Mount::made_up, path(), S_IFREG | 0444, size_);
  }
  Result open(Thread& thread, int flags) override {
    return open_as<OpenText>(thread, *this, flags, write_);
  }

 private:
  TextWriter write_;
  std::size_t size_;
};

class LinkVnode final : public MadeUpVnode {
 public:
  LinkVnode(std::string path, std::string target)
      : MadeUpVnode(std::move(path), S_IFLNK | 0777), target_(std::move(target)) {}

  [[nodiscard]] std::string target(const Thread* /*reader*/) const override { return target_; }

 private:
  std::string target_;
};

}  // namespace

VnodePtr MadeUpDirectory::child(std::string_view name) {
  if (const auto own = children_.find(name); own != children_.end()) return own->second;
  return behind != nullptr ? behind->child(name) : nullptr;
}

std::vector<Listed> MadeUpDirectory::list() {
  std::vector<Listed> names = behind != nullptr ? behind->list() : std::vector<Listed>();
  std::erase_if(names, [&](const Listed& listed) { return children_.contains(listed.name); });
  for (const auto& [name, node] : children_) {
    names.push_back({name, node->status().st_ino, node->type});
  }
  std::ranges::sort(names, {}, &Listed::name);
  return names;
}

MadeUpDirectory& MadeUpDirectory::directory(std::string_view below) {
  if (below.empty()) return *this;
  const std::string name(below.substr(0, below.find('/')));
  VnodePtr& next = children_[name];
  if (dynamic_cast<MadeUpDirectory*>(next.get()) == nullptr) {
    auto made = std::make_shared<MadeUpDirectory>(path_in(path(), name));
    if (behind != nullptr) made->behind = behind->child(name);
    next = std::move(made);
  }
  below.remove_prefix(std::min(below.size(), name.size() + 1));
  return static_cast<MadeUpDirectory&>(*next).directory(below);
}

void MadeUpDirectory::add(std::string_view below, VnodePtr node) {
  const std::string_view name = last_name_of(below);
  below.remove_suffix(name.size());
  directory(below).children_[std::string(name)] = std::move(node);
}

void MadeUpDirectory::add_text(std::string_view below, std::string text) {
  const std::size_t size = text.size();
  add(below, std::make_shared<TextVnode>(
                 path_in(path(), below), [text = std::move(text)] { return text; }, size));
}

void MadeUpDirectory::add_report(std::string_view below, TextWriter write) {
  add(below, std::make_shared<TextVnode>(path_in(path(), below), std::move(write), 0));
}

void MadeUpDirectory::add_link(std::string_view below, std::string target) {
  add(below, std::make_shared<LinkVnode>(path_in(path(), below), std::move(target)));
}

}  // namespace derail::kernel
