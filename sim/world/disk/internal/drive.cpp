#include <derail/sim/world/disk/internal/drive.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace derail::detail {
namespace {

constexpr CallShape reading{.writes = false};
constexpr CallShape changing{.writes = true};
constexpr CallShape creating{.writes = true, .needs_space = true};

auto just(std::string_view path) {
  return [path] { return std::string(path); };
}

}  // namespace

std::string bytes_text(std::uint64_t count) {
  return fmt::format("{} byte{}", count, count == 1 ? "" : "s");
}

Drive::Drive(Disks& owner, const CallServices& services, const Label& name)
    : disks(owner), device(services, name, Fault::disk) {
  forbid(device, CallOutcome::late);
}

// `effect` is told whether to stop part-way. `file` is the one that it changes, if any.
template <class Arguments, class Effect>
auto Drive::call(const CallSite& site, CallShape shape, Inode* file, Arguments arguments,
                 Effect effect) {
  using Result = std::invoke_result_t<Effect&, bool>;
  Process* const caller = device.scheduler.current();
  if (is_scratch_ || (caller == nullptr && !device.scheduler.halted())) {
    Result result = effect(false);
    if (shape.writes) file != nullptr ? file->sync(options.sector_size) : tree.sync_all_names();
    return result;
  }

  if (caller != nullptr && !device.scheduler.halted()) add_user(*caller);
  shape.thinning = site.thinning;
  Call call(device, site.label, shape);
  Result result = disk_error(std::errc::io_error);
  if (!call.began()) return result;
  if (call.traced()) call.describe_arguments(arguments());

  if (call.outcome() != CallOutcome::done) ++injected_errors;
  if (call.fate() == CallFate::full) {
    full_until_ =
        call.length() ? std::max(full_until_, device.run.now + *call.length()) : Time::max();
    result = disk_error(std::errc::no_space_on_device);
  } else if (call.fate() != CallFate::refused) {
    result = effect(call.fate() == CallFate::partial);
    if (!result && call.traced()) call.describe_result(result.error().message());
  }
  device.run.digest.add(result ? 0 : 1);
  const bool speaks_for_itself =
      call.fate() == CallFate::full || (call.fate() == CallFate::partial && serves_program_);
  if (!call.finish() && !speaks_for_itself) result = disk_error(std::errc::io_error);
  return result;
}

std::uint64_t Drive::largest_size() const {
  const std::uint64_t largest = serves_program_ ? largest_sparse_file : largest_file;
  const auto& set = device.rules.file_size_limit;
  return std::min(largest, (set && !is_scratch_ ? set : options.file_size_limit).value_or(largest));
}

bool Drive::is_called_by_node() const {
  return !serves_program_ && device.scheduler.current() != nullptr && !device.scheduler.halted();
}

bool Drive::is_full_for_now() const { return !device.run.healed && device.run.now < full_until_; }

bool Drive::refuses_growth() {
  if (is_full_for_now()) ++injected_errors;
  return is_full_for_now();
}

bool Drive::claim_inode() {
  return !refuses_growth() && claim_room(bytes_of_inode) == bytes_of_inode;
}

std::uint64_t Drive::claim_room(std::uint64_t wanted) {
  if (options.capacity) return tree.claim_room(wanted, *options.capacity);
  tree.forget_claims();
  return wanted;
}

DiskResult<InodePtr> Drive::open(const CallSite& site, std::string_view path, OpenMode mode) {
  const auto is_new = [&] { return mode != OpenMode::existing && !tree.find(path); };
  return call(site, is_new() ? creating : reading, nullptr, just(path),
              [&](bool) -> DiskResult<InodePtr> {
                if (is_full_for_now() && is_new()) return disk_error(std::errc::no_space_on_device);
                return tree.open(path, mode);
              });
}

DiskResult<void> Drive::create_directory(const CallSite& site, std::string_view path) {
  return call(site, creating, nullptr, just(path), [&](bool) -> DiskResult<void> {
    if (is_full_for_now()) return disk_error(std::errc::no_space_on_device);
    return tree.create(path, InodeType::directory).map([](const InodePtr&) {});
  });
}

DiskResult<void> Drive::rename(const CallSite& site, std::string_view from, std::string_view to) {
  return call(
      site, changing, nullptr, [&] { return fmt::format("{} to {}", from, to); },
      [&](bool) { return tree.rename(from, to); });
}

DiskResult<void> Drive::remove(const CallSite& site, std::string_view path) {
  return call(site, changing, nullptr, just(path), [&](bool) { return tree.remove(path); });
}

DiskResult<std::vector<DirectoryEntry>> Drive::list(const CallSite& site, std::string_view path) {
  return call(site, reading, nullptr, just(path), [&](bool) { return tree.list(path); });
}

DiskResult<void> Drive::sync_directory(const CallSite& site, std::string_view path) {
  return call(site, changing, nullptr, just(path), [&](bool) {
    return tree.find_directory(path).map([&](const InodePtr& found) {
      orders_names() ? tree.sync_all_names() : tree.sync_names(*found);
    });
  });
}

DiskResult<void> Drive::read(const CallSite& site, Inode& file, std::uint64_t offset,
                             std::size_t size, const std::function<void(std::string_view)>& take) {
  const auto arguments = [&] {
    return fmt::format("{}, {} at {}", file.path, bytes_text(file.data.slice(offset, size).size()),
                       offset);
  };
  return call(site, reading, nullptr, arguments, [&](bool) -> DiskResult<void> {
    if (is_called_by_node()) damager.before_read(file, file.path, offset, size);
    const std::string_view bytes = file.data.slice(offset, size);
    if (file.readable_bytes(offset, bytes.size()) < bytes.size()) {
      if (is_called_by_node()) damager.fail_read();
      return disk_error(std::errc::io_error);
    }
    if (!is_scratch_) device.run.digest.add(combine(offset, bytes.size()));
    take(bytes);
    return {};
  });
}

DiskResult<void> Drive::write(const CallSite& site, Inode& file,
                              std::optional<std::uint64_t> offset, std::string_view bytes) {
  const auto start = [&] { return offset.value_or(file.data.size()); };
  const CallShape shape{.writes = true,
                        .divisible = bytes.size() > 1,
                        .needs_space = start() + bytes.size() > file.data.size()};
  const auto arguments = [&] {
    return fmt::format("{}, {} at {}", file.path, bytes_text(bytes.size()), start());
  };
  return call(site, shape, &file, arguments, [&](bool partly) -> DiskResult<void> {
    const auto written = apply_write(site, file, start(), bytes, partly);
    if (!written) return tl::unexpected(written.error());
    return {};
  });
}

DiskResult<std::size_t> Drive::apply_write(const CallSite& site, Inode& file, std::uint64_t offset,
                                           std::string_view bytes, bool partly) {
  const std::uint64_t largest = std::max<std::uint64_t>(largest_size(), file.data.size());
  // As on Linux, a program's write stops at the limit, and only the next one fails.
  if (serves_program_ && offset < largest && bytes.size() > largest - offset) {
    bytes = bytes.substr(0, largest - offset);
    partly = false;
  }
  if (offset > largest || bytes.size() > largest - offset) {
    return disk_error(std::errc::file_too_large);
  }
  std::uint64_t end = offset + bytes.size();
  if (partly) {
    const Label& caller = device.scheduler.current()->label;
    end = offset + decide_tear(Kind::bytes_done,
                               site_of(Kind::bytes_done, device.name, caller, site.label),
                               bytes.size());
  }
  const std::uint64_t size = file.data.size();
  std::uint64_t reached = end;
  if (serves_program_) {
    if (end > size && refuses_growth()) reached = std::max(offset, size);
    std::uint64_t in_holes = reached - offset;
    file.data.each_extent(offset, reached,
                          [&](std::size_t, std::string_view held) { in_holes -= held.size(); });
    reached -= in_holes - claim_room(in_holes);
  } else if (end > size) {
    reached = refuses_growth() ? size : size + claim_room(end - size);
  }
  if (!is_scratch_) device.run.digest.add(combine(offset, reached));
  if (reached > offset) {
    tree.write(file, offset, bytes.substr(0, reached - offset));
    damager.after_write(file, offset);
  }
  // As on Linux, a program is told of a write that stored something by a short count.
  if (reached < end && !bytes.empty() && !(serves_program_ && reached > offset)) {
    return disk_error(std::errc::no_space_on_device);
  }
  return std::max(reached, offset) - offset;
}

DiskResult<void> Drive::truncate(const CallSite& site, Inode& file, std::uint64_t size) {
  const auto arguments = [&] { return fmt::format("{} to {}", file.path, bytes_text(size)); };
  return call(site, changing, &file, arguments, [&](bool) { return apply_truncation(file, size); });
}

DiskResult<void> Drive::apply_truncation(Inode& file, std::uint64_t size) {
  if (size > largest_size() && size > file.data.size()) {
    return disk_error(std::errc::file_too_large);
  }
  const std::uint64_t growth = size - std::min<std::uint64_t>(size, file.data.size());
  if (growth > 0 && (refuses_growth() || (!serves_program_ && claim_room(growth) < growth))) {
    return disk_error(std::errc::no_space_on_device);
  }
  if (!is_scratch_) device.run.digest.add(size);
  tree.truncate(file, size);
  return {};
}

DiskResult<void> Drive::sync(const CallSite& site, OpenFile& file, std::optional<ByteRange> range) {
  Inode& inode = *file.inode;
  const auto arguments = [&] {
    if (!range) return inode.path.empty() ? "." : shown(inode.path);
    return fmt::format("{}, {} at {}", shown(inode.path), bytes_text(range->to - range->from),
                       range->from);
  };
  bool is_refused = true;
  auto result = call(site, changing, &inode, arguments, [&](bool) -> DiskResult<void> {
    is_refused = false;
    range ? inode.sync_range(range->from, range->to) : inode.sync(options.sector_size);
    if (orders_names()) {
      tree.sync_all_names();
    } else if (inode.is_directory()) {
      tree.sync_names(inode);
    }
    if (file.take_sync_error()) return disk_error(std::errc::io_error);
    return {};
  });
  if (result && is_called_by_node()) damager.after_sync(inode, inode.path);
  return is_refused && !device.scheduler.halted() ? fail_sync(file) : result;
}

DiskResult<void> Drive::perform(const CallSite& site, CallShape shape, Inode* file,
                                const std::function<std::string()>& arguments,
                                const std::function<DiskResult<void>(bool)>& effect) {
  return call(site, shape, file, std::cref(arguments), std::cref(effect));
}

bool Drive::orders_names() const {
  const DiskNames names = device.rules.disk_names;
  return names == DiskNames::by_user ? serves_program_ : names == DiskNames::ext4;
}

void Drive::trace_harm(Process& process, std::string subject, std::string text,
                       std::vector<DiskLoss> losses) {
  device.last_write = device.run.tracer.add(&process, {.kind = StepKind::call,
                                                       .peer = std::string(device.name.text()),
                                                       .subject = std::move(subject),
                                                       .text = std::move(text),
                                                       .depends_on = device.last_write,
                                                       .fault = true,
                                                       .disk_losses = std::move(losses)});
}

Drive& Drive::copy() {
  if (!copy_) {
    // No other disk can have '#' in its name.
    const auto name = device.run.keep_text(fmt::format("{}#copy", device.name.text()));
    copy_ = std::make_unique<Drive>(disks, device, Label::of_lasting(name));
    copy_->is_scratch_ = true;
  }
  copy_->tree = tree.copy();
  return *copy_;
}

void Drive::risk_damage_at_exit(Process& process) {
  if (std::ranges::count(users_, &process) == 0) return;
  const bool is_unused = std::ranges::all_of(
      users_, [](const Process* user) { return user->state == Process::State::down; });
  // Another program may have the files mapped.
  if (is_unused || !serves_program_) damager.after_exit(process, is_unused);
}

void Drive::add_user(Process& process) {
  if (std::ranges::find(users_, &process) == users_.end()) users_.push_back(&process);
}

}  // namespace derail::detail
