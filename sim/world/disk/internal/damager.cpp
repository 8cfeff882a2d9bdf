#include <derail/assert.hpp>
#include <derail/sim/world/disk/internal/damager.hpp>
#include <derail/sim/world/disk/internal/disks.hpp>
#include <derail/sim/world/disk/internal/drive.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace derail {

std::string_view name_of(Damage damage) { return detail::damages[1 + detail::place(damage)].name; }

namespace detail {
namespace {

constexpr std::size_t most_write_starts = 64;

// The first outcome is that nothing happens.
constexpr OutcomeSet outcome_of_damage(Damage damage) { return set_of(1 + place(damage)); }

constexpr std::array moment_labels{Label::of_lasting(damage_moments[0]),
                                   Label::of_lasting(damage_moments[1]),
                                   Label::of_lasting(damage_moments[2])};

// A store that sizes its files ahead has nothing to lose in the hole at their end.
ByteRange written_part_of(const Inode& file) {
  std::uint64_t end = 0;
  file.data.each_extent(0, file.data.size(), [&](std::size_t from, std::string_view bytes) {
    end = from + bytes.size();
  });
  return {0, end == 0 ? file.data.size() : end};
}

bool can_be_damaged(const Inode& file) {
  return file.type == InodeType::file && file.links() > 0 && !file.data.empty();
}

void remove_below(FileTree& tree, const InodePtr& directory) {
  while (!directory->entries.empty()) {
    const auto [name, inode] = *directory->entries.begin();
    remove_below(tree, inode);
    [[maybe_unused]] const auto removed = tree.remove({directory, name}, name);
    DERAIL_ASSERT(removed.has_value());
  }
}

// A file with several names is lost under all that its last directory has.
void lose_file(FileTree& tree, const Inode& file) {
  const InodePtr directory = file.parent.lock();
  if (directory == nullptr) return;
  for (const auto& [name, inode] : std::map(directory->entries)) {
    if (inode.get() == &file) static_cast<void>(tree.remove({directory, name}, name));
  }
}

}  // namespace

OutcomeSet Damager::open_damages() {
  const RunState& run = drive_.device.run;
  const DamageRules& rules = drive_.device.rules.damage;
  if (!allowed_) {
    if (run.heal_at == Time{}) return 0;
    const bool is_exposed = !drive_.is_scratch() && run.decider.source().may_differ(Kind::damage);
    allowed_ = 0;
    for (const Damage damage : rules.allowed_on(drive_.device.name.text())) {
      if (is_exposed) *allowed_ |= outcome_of_damage(damage);
    }
  }
  if (*allowed_ == 0 || run.healed) return 0;
  const bool would_be_too_many = rules.survived_disks > 0 && !is_damaged() &&
                                 drive_.disks.count_damaged() >= rules.survived_disks;
  return would_be_too_many ? 0 : *allowed_;
}

const Label& Damager::label_of(std::string_view path) {
  auto known = labels_.find(path);
  if (known == labels_.end()) {
    const bool is_blank = path.find_first_not_of(" \t\r\n") == std::string_view::npos;
    known =
        labels_.emplace(path, drive_.device.run.label(is_blank ? "?" : drive_.shown(path))).first;
  }
  return known->second;
}

void Damager::after_write(Inode& file, std::uint64_t offset) {
  if (open_damages() == 0) return;
  std::vector<std::uint64_t>& starts = file.write_starts;
  if (starts.size() == 2 * most_write_starts) {
    starts.erase(starts.begin(), starts.begin() + most_write_starts);
  }
  starts.push_back(offset);
}

void Damager::before_read(Inode& file, std::string_view path, std::uint64_t offset,
                          std::uint64_t size) {
  const OutcomeSet open = open_damages() & ~outcome_of_damage(Damage::lost_file);
  if (open == 0 || !can_be_damaged(file) || offset >= file.data.size() || size == 0) return;
  const ByteRange range{offset, offset + std::min<std::uint64_t>(size, file.data.size() - offset)};
  risk({*drive_.device.scheduler.current(), file, path, range}, DamageMoment::read, open, 1);
}

void Damager::after_sync(Inode& file, std::string_view path) {
  const OutcomeSet open = open_damages();
  if (open == 0 || !can_be_damaged(file)) return;
  risk({*drive_.device.scheduler.current(), file, path, written_part_of(file)}, DamageMoment::sync,
       open, 1);
}

void Damager::after_exit(Process& process, bool is_unused) {
  const OutcomeSet open = open_damages();
  if (open == 0) return;
  std::vector<std::pair<InodePtr, std::string>> files;
  drive_.tree.each_file([&](const InodePtr& file, const std::string& path) {
    if (can_be_damaged(*file)) files.emplace_back(file, path);
  });

  constexpr OutcomeSet wiped = outcome_of_damage(Damage::wiped_disk);
  if ((open & wiped) != 0 && is_unused && !files.empty()) {
    const Site site =
        site_of(Kind::damage, drive_.device.name, moment_labels[place(DamageMoment::restart)]);
    if (decide(site, wiped, std::popcount(open))) return wipe(process);
  }
  std::size_t rivals = files.size();
  for (const auto& [file, path] : files) {
    // It may have been cut or lost just now, under another name.
    if (can_be_damaged(*file)) {
      risk({process, *file, path, written_part_of(*file)}, DamageMoment::restart, open, rivals);
    }
    --rivals;
  }
}

std::optional<Damage> Damager::decide(const Site& site, OutcomeSet open, std::size_t rivals) {
  Draw draw = drive_.next_draw(Kind::damage, site);
  draw.closed = static_cast<OutcomeSet>(~(open | set_of(0)));
  draw.thinning = static_cast<std::uint16_t>(
      std::min<std::size_t>(rivals, std::numeric_limits<std::uint16_t>::max()));
  const std::int64_t outcome = drive_.device.run.decider.named(draw).value;
  return outcome == 0 ? std::nullopt : std::optional(static_cast<Damage>(outcome - 1));
}

void Damager::risk(const Target& target, DamageMoment moment, OutcomeSet open, std::size_t rivals) {
  open &= static_cast<OutcomeSet>(~outcome_of_damage(Damage::wiped_disk));
  if (open == 0) return;
  const Site site = site_of(Kind::damage, drive_.device.name, label_of(target.path),
                            moment_labels[place(moment)]);
  if (const auto damage = decide(site, open, rivals)) strike(target, *damage);
}

// The byte is counted from a place that stays where it is while a case shrinks the file around it.
std::uint64_t Damager::decide_byte(const Target& target) {
  Decider& decider = drive_.device.run.decider;
  const Site site = site_of(Kind::damage, drive_.device.name, label_of(target.path));
  const auto number_below = [&](Kind kind, std::uint64_t bound) {
    const Range range{.most = static_cast<std::int64_t>(bound) - 1};
    return static_cast<std::uint64_t>(decider.number(drive_.next_draw(kind, site, range)));
  };
  const ByteRange range = target.range;
  std::vector<std::uint64_t> starts = target.file.write_starts;
  std::erase_if(starts, [&](std::uint64_t at) { return at < range.from || at >= range.to; });

  Draw draw = drive_.next_draw(Kind::damaged_part, site);
  if (starts.empty()) draw.closed = set_of(DamagedPart::write);
  std::uint64_t from = range.from;
  switch (static_cast<DamagedPart>(decider.named(draw).value)) {
    case DamagedPart::middle: from += (range.to - range.from) / 2; break;
    case DamagedPart::start: break;
    case DamagedPart::end: return range.to - 1 - number_below(Kind::damaged_byte, range.to - from);
    case DamagedPart::write:
      from = starts[starts.size() - 1 - number_below(Kind::damaged_write, starts.size())];
  }
  return from + number_below(Kind::damaged_byte, range.to - from);
}

void Damager::strike(const Target& target, Damage damage) {
  Inode& file = target.file;
  // A kernel may write back at any time. It does so now, so that no power cut undoes the damage.
  file.write_back(file.changes.size());
  const std::uint64_t size = file.data.size();
  std::uint64_t at = damage == Damage::lost_file ? 0 : decide_byte(target);
  const std::string where =
      fmt::format("{} on disk {}", drive_.shown(target.path), drive_.device.name.text());
  std::string text;
  if (damage == Damage::flipped_bit) {
    const Site site = site_of(Kind::damaged_bit, drive_.device.name, label_of(target.path));
    const std::int64_t bit =
        drive_.device.run.decider.number(drive_.next_draw(Kind::damaged_bit, site, {.most = 7}));
    const auto flipped = static_cast<char>(file.data.slice(at, 1).front() ^ (1 << bit));
    file.data.write(at, {&flipped, 1});
    text = fmt::format("has a bit flipped in {}: bit {} of byte {}, of {}", where, bit, at,
                       bytes_text(size));
  } else if (damage == Damage::cut_file) {
    file.resize(at);
    text = fmt::format("has {} cut from {} to {}", where, bytes_text(size), at);
  } else if (damage == Damage::unreadable_block) {
    at -= at % drive_.options.sector_size;
    const ByteRange block{at, at + drive_.options.sector_size};
    file.unreadable.push_back(block);
    text = fmt::format("can no longer read bytes {} to {} of {}", block.from,
                       std::min(block.to, size) - 1, where);
  } else {
    DERAIL_ASSERT(damage == Damage::lost_file);
    lose_file(drive_.tree, file);
    drive_.tree.sync_all_names();
    text = fmt::format("loses the file {}, with its {}", where, bytes_text(size));
  }
  record(target.process, {damage, std::string(target.path), at}, std::move(text));
}

void Damager::wipe(Process& process) {
  remove_below(drive_.tree, drive_.tree.root());
  drive_.tree.sync_all_names();
  record(process, {Damage::wiped_disk},
         fmt::format("has disk {} wiped", drive_.device.name.text()));
}

void Damager::record(Process& process, DamageDone damage, std::string text) {
  RunState& run = drive_.device.run;
  ++run.fired[Fault::damage];
  run.digest.add(damage.offset);
  drive_.tree.forget_claims();
  damage.time = run.now;
  done_.push_back(std::move(damage));
  if (!run.tracer.on()) return;
  drive_.trace_harm(process, "damage", std::move(text));
  last_step_ = drive_.device.last_write;
}

void Damager::accept_report(Process& process, std::string how) {
  DERAIL_ASSERT(is_damaged());
  const auto is_its_own = [&](const Report& report) { return report.process == &process; };
  const auto earlier = std::ranges::find_if(reports_, is_its_own);
  if (earlier != reports_.end() && earlier->starts == process.starts) return;
  std::erase_if(reports_, is_its_own);
  reports_.push_back({&process, process.starts});
  RunState& run = drive_.device.run;
  run.digest.add(drive_.device.key);
  if (run.tracer.on()) {
    run.tracer.add(&process, {.subject = "damage", .text = std::move(how), .cause = last_step_});
  }
}

bool Damager::has_standing_report() const {
  return std::ranges::any_of(
      reports_, [](const Report& report) { return report.process->starts == report.starts; });
}

}  // namespace detail
}  // namespace derail
