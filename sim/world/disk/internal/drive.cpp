#include <derail/sim/world/disk/internal/drive.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>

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

  if (call.fate() == CallFate::full) {
    full_until_ =
        call.length() ? std::max(full_until_, device.run.now + *call.length()) : Time::max();
    result = disk_error(std::errc::no_space_on_device);
  } else if (call.fate() != CallFate::refused) {
    result = effect(call.fate() == CallFate::partial);
    if (!result && call.traced()) call.describe_result(result.error().message());
  }
  device.run.digest.add(result ? 0 : 1);
  if (!call.finish() && call.fate() != CallFate::full) result = disk_error(std::errc::io_error);
  return result;
}

bool Drive::is_full_for_now() const { return !device.run.healed && device.run.now < full_until_; }

std::uint64_t Drive::claim_room(std::uint64_t wanted) {
  if (is_full_for_now()) return 0;
  return tree.claim_room(wanted,
                         options.capacity.value_or(std::numeric_limits<std::uint64_t>::max()));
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
    return tree.create(path, true).map([](const InodePtr&) {});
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

DiskResult<void> Drive::read(const CallSite& site, const Inode& file, std::uint64_t offset,
                             std::size_t size, const std::function<void(std::string_view)>& take) {
  const auto arguments = [&] {
    return fmt::format("{}, {} at {}", file.path, bytes_text(file.slice(offset, size).size()),
                       offset);
  };
  return call(site, reading, nullptr, arguments, [&](bool) -> DiskResult<void> {
    const std::string_view bytes = file.slice(offset, size);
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
    const std::uint64_t at = start();
    if (at > largest_file || bytes.size() > largest_file - at) {
      return disk_error(std::errc::file_too_large);
    }
    std::uint64_t end = at + bytes.size();
    if (partly) {
      const Label& caller = device.scheduler.current()->label;
      end = at + decide_tear(Kind::bytes_done,
                             site_of(Kind::bytes_done, device.name, caller, site.label),
                             bytes.size());
    }
    const std::uint64_t size = file.data.size();
    const std::uint64_t reached = end <= size ? end : size + claim_room(end - size);
    if (!is_scratch_) device.run.digest.add(combine(at, reached));
    if (reached > at) file.write(at, bytes.substr(0, reached - at));
    if (reached < end && !bytes.empty()) return disk_error(std::errc::no_space_on_device);
    return {};
  });
}

DiskResult<void> Drive::truncate(const CallSite& site, Inode& file, std::uint64_t size) {
  const auto arguments = [&] { return fmt::format("{} to {}", file.path, bytes_text(size)); };
  return call(site, changing, &file, arguments, [&](bool) -> DiskResult<void> {
    if (size > largest_file) return disk_error(std::errc::file_too_large);
    if (size > file.data.size() && file.data.size() + claim_room(size - file.data.size()) < size) {
      return disk_error(std::errc::no_space_on_device);
    }
    if (!is_scratch_) device.run.digest.add(size);
    file.truncate(size);
    return {};
  });
}

DiskResult<void> Drive::sync(const CallSite& site, OpenFile& file) {
  Inode& inode = *file.inode;
  const auto arguments = [&] { return inode.path; };
  bool is_refused = true;
  auto result = call(site, changing, &inode, arguments, [&](bool) -> DiskResult<void> {
    is_refused = false;
    inode.sync(options.sector_size);
    if (orders_names()) tree.sync_all_names();
    if (file.take_sync_error()) return disk_error(std::errc::io_error);
    return {};
  });
  return is_refused && !device.scheduler.halted() ? fail_sync(file) : result;
}

bool Drive::orders_names() const { return device.rules.disk_names == DiskNames::ext4; }

void Drive::trace_harm(Process& process, std::string subject, std::string text) {
  device.last_write = device.run.tracer.add(&process, {.kind = StepKind::call,
                                                       .peer = std::string(device.name.text()),
                                                       .subject = std::move(subject),
                                                       .text = std::move(text),
                                                       .cause = device.last_write,
                                                       .fault = true});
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

void Drive::add_user(Process& process) {
  if (std::ranges::find(users_, &process) == users_.end()) users_.push_back(&process);
}

}  // namespace derail::detail
