#include <derail/assert.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/disk/internal/file_tree.hpp>

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace derail::detail {
namespace {

using Names = boost::container::small_vector<std::string_view, 8>;

// Past this the older half is written back, so that the cost of a sync does not grow with the run.
constexpr std::size_t most_name_changes = 512;
// A removed file stays in memory until its removal is saved. So a program's disk saves all names
// each time that this much has been removed.
constexpr std::uint64_t most_bytes_removed = std::uint64_t{256} << 20;

// With "." and ".." resolved.
DiskResult<Names> names_in_path(std::string_view path) {
  if (path.size() > longest_path) return disk_error(std::errc::filename_too_long);
  Names names;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name == "..") {
      if (!names.empty()) names.pop_back();
    } else if (!name.empty() && name != ".") {
      names.push_back(name);
    }
  }
  return names;
}

DiskResult<InodePtr> descend(const InodePtr& root, const Names& names) {
  const InodePtr* at = &root;
  for (const std::string_view name : names) {
    if (!(*at)->is_directory()) return disk_error(std::errc::not_a_directory);
    const auto found = (*at)->entries.find(name);
    if (found == (*at)->entries.end()) return disk_error(std::errc::no_such_file_or_directory);
    at = &found->second;
  }
  return *at;
}

DiskResult<InodePtr> as_directory(InodePtr inode) {
  if (!inode->is_directory()) return disk_error(std::errc::not_a_directory);
  return inode;
}

bool holds(const Inode& outer, const Inode& inner) {
  const Inode* at = &inner;
  while (at != nullptr && at != &outer) at = at->parent.lock().get();
  return at != nullptr;
}

void walk(const Inode& directory, const std::string& prefix,
          const std::function<void(const InodePtr&, const std::string&)>& visit) {
  for (const auto& [name, inode] : directory.entries) {
    if (inode->is_directory()) {
      walk(*inode, prefix + name + '/', visit);
    } else {
      visit(inode, prefix + name);
    }
  }
}

// Visits each path from the root to the inode, with `below` added to it.
void each_path(const Inode& root, const Inode& inode, Names below,
               const std::function<void(const Names&)>& visit) {
  if (&inode == &root) return visit(below);
  below.emplace(below.begin());
  for (const Inode::Name& name : inode.names) {
    const InodePtr directory = name.directory.lock();
    if (directory == nullptr) continue;
    below.front() = *name.text;
    each_path(root, *directory, below, visit);
  }
}

std::uint64_t bytes_below(const Inode& inode) {
  std::uint64_t bytes = inode.data.size();
  for (const auto& entry : inode.entries) bytes += bytes_below(*entry.second);
  return bytes;
}

InodePtr clone(const Inode& inode) {
  auto twin = std::make_shared<Inode>(Inode{inode.type, inode.path, inode.data});
  twin->unreadable = inode.unreadable;
  for (const auto& [name, child] : inode.entries) NameSlot{twin, name}.set(clone(*child));
  return twin;
}

// Such a rename could otherwise outlast the directory that it leads into.
bool rests_on_all_before(const NameChange& change) {
  return change.from.directory && change.to.directory &&
         (change.exchanges || change.inode->is_directory() ||
          change.from.directory != change.to.directory);
}

}  // namespace

InodePtr NameSlot::get() const {
  const auto found = directory->entries.find(name);
  return found == directory->entries.end() ? nullptr : found->second;
}

void NameSlot::set(InodePtr inode) const {
  const auto entry = directory->entries.try_emplace(name).first;
  if (entry->second) {
    auto& names = entry->second->names;
    names.erase(std::ranges::find_if(names, [&](const Inode::Name& known) {
      return known.text == &entry->first && !known.directory.expired();
    }));
  }
  if (inode) {
    inode->names.push_back({directory, &entry->first});
    inode->parent = directory;
    entry->second = std::move(inode);
  } else {
    directory->entries.erase(entry);
  }
}

DiskResult<InodePtr> FileTree::find(std::string_view path) const {
  return names_in_path(path).and_then([&](const Names& names) { return descend(root_, names); });
}

DiskResult<InodePtr> FileTree::find_directory(std::string_view path) const {
  return find(path).and_then(as_directory);
}

DiskResult<NameSlot> FileTree::slot_of(std::string_view path) const {
  auto names = names_in_path(path);
  if (!names) return tl::unexpected(names.error());
  if (names->empty()) return disk_error(std::errc::invalid_argument);
  const std::string_view last = names->back();
  names->pop_back();
  return descend(root_, *names).and_then(as_directory).map([&](InodePtr directory) {
    return NameSlot{std::move(directory), std::string(last)};
  });
}

DiskResult<std::vector<DirectoryEntry>> FileTree::list(std::string_view path) const {
  return find_directory(path).map([](const InodePtr& directory) {
    std::vector<DirectoryEntry> listed;
    listed.reserve(directory->entries.size());
    for (const auto& [name, inode] : directory->entries) {
      listed.push_back({name, inode->data.size(), inode->is_directory()});
    }
    return listed;
  });
}

DiskResult<InodePtr> FileTree::open(std::string_view path, OpenMode mode) {
  auto found = find(path);
  if (mode == OpenMode::fresh || (mode == OpenMode::either && !found))
    return create(path, InodeType::file);
  if (found && (*found)->is_directory()) return disk_error(std::errc::is_a_directory);
  return found;
}

DiskResult<InodePtr> FileTree::create(std::string_view path, InodeType type) {
  auto slot = slot_of(path);
  if (!slot) return tl::unexpected(slot.error());
  InodePtr inode = make(type);
  return link(std::move(*slot), inode, path).map([&] { return std::move(inode); });
}

InodePtr FileTree::make(InodeType type) {
  auto inode = std::make_shared<Inode>();
  inode->type = type;
  inode->attributes.number = ++last_number_;
  inode->attributes.mode = type == InodeType::directory ? 0700 : 0644;
  if (counts_memory_) {
    if (counted_.size() == counted_.capacity()) {
      std::erase_if(counted_, [](const auto& file) { return file.expired(); });
      counted_.reserve(2 * counted_.size());
    }
    counted_.push_back(inode);
  }
  return inode;
}

DiskResult<void> FileTree::link(NameSlot slot, const InodePtr& inode, std::string_view path) {
  if (slot.get()) return disk_error(std::errc::file_exists);
  slot.set(inode);
  inode->path = path;
  remember({.to = std::move(slot), .inode = inode, .new_path = inode->path});
  return {};
}

void FileTree::create_parents(std::string_view path) {
  if (path.size() > longest_path) return;
  for (auto end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
    if (create(path.substr(0, end), InodeType::directory)) sync_all_names();
  }
}

DiskResult<void> FileTree::rename(std::string_view from, std::string_view to) {
  auto source = slot_of(from);
  auto target = slot_of(to);
  if (!source || !target) return tl::unexpected(source ? target.error() : source.error());
  return rename(std::move(*source), std::move(*target), from, to);
}

DiskResult<void> FileTree::rename(NameSlot source, NameSlot target, std::string_view from,
                                  std::string_view to, bool exchanges) {
  const InodePtr inode = source.get();
  const InodePtr replaced = target.get();
  if (!inode || (exchanges && !replaced)) return disk_error(std::errc::no_such_file_or_directory);
  if (inode == replaced) return {};
  if (holds(*inode, *target.directory) || (exchanges && holds(*replaced, *source.directory))) {
    return disk_error(std::errc::invalid_argument);
  }
  const bool removes = replaced && !exchanges;
  if (removes && replaced->is_directory() != inode->is_directory()) {
    return disk_error(inode->is_directory() ? std::errc::not_a_directory
                                            : std::errc::is_a_directory);
  }
  if (removes && !replaced->entries.empty()) return disk_error(std::errc::directory_not_empty);
  source.set(exchanges ? replaced : nullptr);
  target.set(inode);
  if (exchanges) replaced->path = from;
  inode->path = to;
  remember({std::move(source), std::move(target), inode, replaced, std::string(from), inode->path,
            exchanges});
  return {};
}

DiskResult<void> FileTree::remove(std::string_view path) {
  auto slot = slot_of(path);
  if (!slot) return tl::unexpected(slot.error());
  return remove(std::move(*slot), path);
}

DiskResult<void> FileTree::remove(NameSlot slot, std::string_view path) {
  const InodePtr inode = slot.get();
  if (!inode) return disk_error(std::errc::no_such_file_or_directory);
  if (!inode->entries.empty()) return disk_error(std::errc::directory_not_empty);
  slot.set(nullptr);
  remember({.from = std::move(slot), .inode = inode, .old_path = std::string(path)});
  return {};
}

void FileTree::remember(NameChange change) {
  if (name_changes_.size() == most_name_changes) {
    name_changes_.erase(name_changes_.begin(), name_changes_.begin() + most_name_changes / 2);
  }
  if (counts_memory_) {
    const InodePtr& removed = change.to.directory ? change.replaced : change.inode;
    bytes_removed_ += removed ? removed->data.stored() : 0;
    if (bytes_removed_ > most_bytes_removed) {
      bytes_removed_ = 0;
      return sync_all_names();
    }
  }
  change.made = *now_;
  name_changes_.push_back(std::move(change));
}

void FileTree::write(Inode& file, std::size_t offset, std::string_view bytes) {
  file.write(offset, bytes, *now_);
  if (!file.among_changed.is_linked()) changed_.push_back(file);
}

void FileTree::truncate(Inode& file, std::size_t size) {
  file.truncate(size, *now_);
  if (!file.among_changed.is_linked()) changed_.push_back(file);
}

void FileTree::sync_names_older_than(Time time) {
  name_changes_.erase(name_changes_.begin(),
                      std::ranges::lower_bound(name_changes_, time, {}, &NameChange::made));
}

// Changes to one name reach the disk in their order. So those that are left out can be undone,
// or stay listed, without touching the others.
void FileTree::add_prerequisites(std::vector<bool>& kept) const {
  std::set<NameSlot> settled;  // Looked up, never iterated.
  bool all = false;
  for (std::size_t i = kept.size(); i-- > 0;) {
    const NameChange& change = name_changes_[i];
    kept[i] = kept[i] || all || settled.contains(change.from) || settled.contains(change.to);
    if (!kept[i]) continue;
    all = all || rests_on_all_before(change);
    if (change.from.directory) settled.insert(change.from);
    if (change.to.directory) settled.insert(change.to);
  }
}

void FileTree::sync_names(const Inode& directory) {
  const auto is_inside = [&](const NameChange& change) {
    return change.from.directory.get() == &directory || change.to.directory.get() == &directory;
  };
  if (std::ranges::all_of(name_changes_, is_inside)) return sync_all_names();
  std::vector<bool> saved(name_changes_.size());
  std::transform(name_changes_.begin(), name_changes_.end(), saved.begin(), is_inside);
  add_prerequisites(saved);
  std::vector<NameChange> left;
  for (std::size_t i = 0; i < saved.size(); ++i) {
    if (!saved[i]) left.push_back(std::move(name_changes_[i]));
  }
  name_changes_ = std::move(left);
}

void FileTree::lose_names(std::vector<bool>& kept, bool in_order) {
  DERAIL_ASSERT(kept.size() == name_changes_.size());
  if (in_order) std::fill(std::find(kept.rbegin(), kept.rend(), true), kept.rend(), true);
  add_prerequisites(kept);
  for (std::size_t i = kept.size(); i-- > 0;) {
    if (kept[i]) continue;
    const NameChange& change = name_changes_[i];
    // Every later change to these names has been undone, so they are as this one left them.
    DERAIL_ASSERT(!change.to.directory || change.to.get() == change.inode);
    DERAIL_ASSERT(!change.from.directory ||
                  change.from.get() == (change.exchanges ? change.replaced : nullptr));
    if (change.to.directory) change.to.set(change.replaced);
    if (!change.from.directory) continue;
    change.from.set(change.inode);
    change.inode->path = change.old_path;
    if (change.exchanges) change.replaced->path = change.new_path;
  }
  name_changes_.clear();
  forget_claims();
}

InodePtr FileTree::find_synced(std::string_view path) const {
  InodePtr at = root_;
  for (const std::string_view name : names_in_path(path).value_or(Names{})) {
    const NameSlot slot{at, std::string(name)};
    const auto first = std::ranges::find_if(name_changes_, [&](const NameChange& change) {
      return change.from == slot || change.to == slot;
    });
    at = first == name_changes_.end() ? slot.get()
         : first->to == slot          ? first->replaced
                                      : first->inode;
    if (!at) return nullptr;
  }
  return at->is_directory() ? nullptr : at;
}

void FileTree::each_changed_file(
    const std::function<void(Inode&, const std::string&)>& visit) const {
  changed_.remove_if([](const Inode& file) { return file.changes.empty(); });
  std::map<Names, Inode*> by_path;
  for (Inode& file : changed_) {
    each_path(*root_, file, {}, [&](const Names& path) { by_path.emplace(path, &file); });
  }
  for (const auto& [path, file] : by_path) {
    if (!file->changes.empty()) visit(*file, joined(path, "/"));
  }
}

void FileTree::each_file(
    const std::function<void(const InodePtr&, const std::string&)>& visit) const {
  walk(*root_, "", visit);
}

std::uint64_t FileTree::used_bytes() const {
  if (!counts_memory_) return bytes_below(*root_);
  // A removed file that is held only so that a power cut can bring it back takes no room.
  std::map<const Inode*, long> held_for_undoing;  // Looked up, never iterated.
  for (const NameChange& change : name_changes_) {
    ++held_for_undoing[change.inode.get()];
    ++held_for_undoing[change.replaced.get()];
  }
  std::uint64_t bytes = 0;
  for (const auto& counted : counted_) {
    const InodePtr file = counted.lock();
    if (file && file.use_count() > 1 + held_for_undoing[file.get()]) {
      bytes += bytes_of_inode + file->data.stored();
    }
  }
  return bytes;
}

std::uint64_t FileTree::claim_room(std::uint64_t wanted, std::uint64_t capacity) {
  if (!most_used_ || *most_used_ + wanted > capacity) most_used_ = used_bytes();
  const std::uint64_t granted = std::min(wanted, capacity - std::min(capacity, *most_used_));
  *most_used_ += granted;
  return granted;
}

bool FileTree::all_synced() const {
  bool synced = name_changes_.empty();
  if (synced) each_changed_file([&](const Inode&, const std::string&) { synced = false; });
  return synced;
}

FileTree FileTree::copy() const {
  FileTree twin(*now_);
  twin.root_ = clone(*root_);
  return twin;
}

}  // namespace derail::detail
