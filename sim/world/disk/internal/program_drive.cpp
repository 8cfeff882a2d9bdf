// What a drive does only for a program.

#include <derail/sim/world/disk/internal/drive.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace derail::detail {
namespace {

// Files past these share one site for each verb, so that random names cannot fill the memory.
constexpr std::size_t most_file_sites = 512;
constexpr std::size_t longest_site_path = 80;

// A number in a file's name is mostly a sequence number or a process id, and changes as a case
// shrinks. So each word of two or more digits, decimal or hexadecimal, becomes N.
std::string without_numbers(std::string_view path) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_hexadecimal = [&](char c) {
    return is_digit(c) || (lower_case(c) >= 'a' && lower_case(c) <= 'f');
  };
  std::string text;
  while (!path.empty()) {
    const std::string_view word(path.begin(), std::ranges::find_if_not(path, is_hexadecimal));
    const std::size_t length = std::max<std::size_t>(word.size(), 1);
    text += std::ranges::count_if(word, is_digit) > 1 ? "N" : path.substr(0, length);
    path.remove_prefix(length);
  }
  return text;
}

}  // namespace

// A program may make a million calls, on hundreds of files. If each were struck as often as a C++
// node's, it would never get any work done. So a call is struck less often the more calls its site
// has had, and the more sites there are, and the faults of a run grow only as the logarithm.
CallSite Drive::site_for(std::string_view verb, std::string_view path, unsigned rarity) {
  if (is_scratch_) return {"call"};
  std::string name(verb);
  path.remove_prefix(path.size() - std::min(path.size(), longest_site_path));
  if (!path.empty()) name += ' ' + shown(without_numbers(path));
  if (file_sites_.size() >= most_file_sites && !file_sites_.contains(name)) name = verb;
  auto site = file_sites_.find(name);
  if (site == file_sites_.end()) {
    site = file_sites_.emplace(name, FileSite{device.run.label(name)}).first;
  }
  constexpr std::uint64_t calls_to_halve = 64, sites_to_halve = 64;
  std::uint64_t rarer = rarity * (1 + file_sites_.size() / sites_to_halve);
  // A program's first start makes the same calls in every run, so a few runs are enough for them.
  if (device.run.now < Time(100ms)) rarer *= 16;
  const std::uint64_t thinning = rarer * (1 + site->second.calls++ / calls_to_halve);
  device.aim_thinning = static_cast<std::uint8_t>(std::min<std::uint64_t>(2 * rarer, 255));
  return {site->second.label, static_cast<std::uint16_t>(std::min<std::uint64_t>(thinning, 65535))};
}

void Drive::serve_program() {
  if (std::exchange(serves_program_, true)) return;
  // On Linux, a write or a rename that reports an error has had no effect.
  forbid(device, CallOutcome::unconfirmed);
  device.thins_delays = true;
  tree.count_memory();
}

std::unique_ptr<Drive> Drive::make_memory_disk(const Label& name) {
  auto made = std::make_unique<Drive>(disks, device, name);
  made->is_scratch_ = true;
  made->serve_program();
  return made;
}

// These are Linux's defaults: pages expire after 30 s and are looked for every 5 s, and ext4
// commits its journal every 5 s.
void Drive::write_back_by_age() {
  if (!serves_program_) return;
  constexpr Duration age_of_data = 35s, age_of_journal = 5s;
  const Time now = device.run.now;
  tree.sync_names_older_than(now - (orders_names() ? age_of_journal : age_of_data));
  tree.each_changed_file(
      [&](Inode& file, const std::string&) { file.sync_older_than(now - age_of_data); });
  // A power cut may bring these back.
  for (const NameChange& change : tree.name_changes()) {
    change.inode->sync_older_than(now - age_of_data);
    if (change.replaced) change.replaced->sync_older_than(now - age_of_data);
  }
}

std::string Drive::shown(std::string_view path) const {
  std::string text(path);
  if (serves_program_)
    std::ranges::replace_if(text, [](char c) { return c <= ' ' || c > '~'; }, '?');
  return text;
}

void Drive::finish_durable_writes(const Process& process) {
  if (durable_writes.empty() || std::ranges::count(users_, &process) == 0) return;
  for (const auto& [thread, write] : std::exchange(durable_writes, {})) {
    const auto& [file, range] = write;
    file->sync_range(range.from, range.to);
  }
  if (orders_names()) tree.sync_all_names();
}

}  // namespace derail::detail
