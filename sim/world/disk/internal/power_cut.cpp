// What a crash does to a disk. One decision says whether the power went, and whether unsynced
// changes were lost or kept on the whole. Each change then has a decision of its own, whose
// simplest value is to go with the rest. So a case lists only the exceptions that matter.

#include <derail/assert.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/disk/internal/drive.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace derail::detail {
namespace {

std::string text_of(const Drive& drive, const NameChange& change) {
  const std::string from = drive.shown(change.old_path), to = drive.shown(change.new_path);
  if (!change.from.directory) return "the creation of " + to;
  if (!change.to.directory) return "the removal of " + from;
  return fmt::format("the renaming of {} to {}", from, to);
}

class PowerCut {
 public:
  PowerCut(Drive& drive, Process& process, Remains usual)
      : drive_(drive), run_(drive.device.run), process_(process), usual_(usual) {}

  void strike() {
    settle_names();
    drive_.tree.each_changed_file(
        [&](Inode& file, const std::string& path) { settle_data(file, drive_.shown(path)); });
    DERAIL_SLOW_ASSERT(drive_.tree.all_synced());
    if (run_.tracer.on()) trace();
  }

 private:
  static constexpr std::size_t most_harms_told = 6;

  struct Harm {
    const DataChange* change;
    Remains remains;
    std::size_t size_then;
    bool is_exception;
  };

  Remains decide(Kind kind, const Label& path, OutcomeSet closed = 0,
                 bool is_past_the_end = false) {
    Draw draw = drive_.next_draw(kind, site_of(kind, drive_.device.name, path));
    draw.closed = closed | set_of(usual_);
    const auto remains = static_cast<Remains>(run_.decider.named(draw).value);
    made_exception_ = remains != Remains::as_the_rest;
    if (made_exception_) return remains;
    return is_past_the_end ? Remains::lost : usual_;
  }

  void settle_names() {
    std::vector<bool> kept;
    std::vector<DiskLoss> losses;
    for (const NameChange& change : drive_.tree.name_changes()) {
      const Kind kind = !change.to.directory    ? Kind::removal_remains
                        : change.from.directory ? Kind::renaming_remains
                                                : Kind::creation_remains;
      const Label path =
          run_.label(drive_.shown(change.to.directory ? change.new_path : change.old_path));
      kept.push_back(decide(kind, path) == Remains::kept);
      if (run_.tracer.on()) {
        losses.push_back(
            {std::string(path.text()), text_of(drive_, change) + " is lost", made_exception_});
      }
    }
    drive_.tree.lose_names(kept, drive_.orders_names());
    for (std::size_t i = 0; i < losses.size(); ++i) {
      if (!kept[i]) losses_.push_back(std::move(losses[i]));
    }
  }

  void settle_data(Inode& file, const std::string& path) {
    const Label name = run_.label(path);
    const std::vector<DataChange> changes = file.roll_back();
    Redo redo(file, drive_.options.sector_size);
    std::vector<Harm> harms;
    // Once the file ends inside one write, later ones that reach further do not go with the rest.
    std::size_t cut_at = std::string::npos;
    for (const DataChange& change : changes) {
      const bool is_past_the_end = change.offset + change.length > cut_at;
      const Remains remains =
          change.is_durable() ? Remains::kept
          : change.length == 0
              ? decide(Kind::truncation_remains, name)
              : decide(Kind::write_remains, name, closed_to(file, change), is_past_the_end);
      if (remains == Remains::kept) {
        redo.keep(change);
        continue;
      }
      redo.skip(change);
      if (remains != Remains::lost)
        tear(file, redo, change, remains, site_of(Kind::tear, drive_.device.name, name));
      if (remains == Remains::cut_short) cut_at = file.data.size();
      if (run_.tracer.on()) harms.push_back({&change, remains, file.data.size(), made_exception_});
    }
    run_.digest.add(file.data.size());

    if (harms.size() > 1 &&
        std::ranges::count(harms, Remains::lost, &Harm::remains) == std::ssize(changes)) {
      losses_.push_back({path,
                         fmt::format("all {} unsynced changes to {} are lost", harms.size(), path),
                         std::ranges::any_of(harms, &Harm::is_exception)});
      return;
    }
    for (const auto& [change, remains, size_then, is_exception] : harms) {
      // A later write to its sectors may have saved it after all.
      if (change->length == 0 || file.data.slice(change->offset, change->length) != change->bytes) {
        losses_.push_back({path, harm_text(path, *change, remains, size_then), is_exception});
      }
    }
  }

  [[nodiscard]] std::size_t sectors_of(const DataChange& write) const {
    const std::size_t size = drive_.options.sector_size;
    return (write.offset + write.length - 1) / size - write.offset / size + 1;
  }

  [[nodiscard]] OutcomeSet closed_to(const Inode& file, const DataChange& write) const {
    OutcomeSet closed = 0;
    const auto close_unless = [&](bool possible, std::initializer_list<Remains> all) {
      for (const Remains remains : all) {
        if (!possible) closed |= set_of(remains);
      }
    };
    const std::size_t end = write.offset + write.length;
    close_unless(end > std::max(write.offset, file.data.size()) + 1, {Remains::cut_short});
    close_unless(end > file.data.size(), {Remains::zeros, Remains::garbage});
    close_unless(sectors_of(write) > 1, {Remains::head_only, Remains::tail_only});
    close_unless(sectors_of(write) > 2, {Remains::holed});
    return closed;
  }

  // No byte changes that some unsynced change did not touch, except that a gap reads as zeros.
  void tear(Inode& file, Redo& redo, const DataChange& write, Remains remains, const Site& site) {
    const std::size_t end = write.offset + write.length;
    const std::size_t grown_from = std::max(write.offset, file.data.size());
    if (remains == Remains::cut_short) {
      const std::size_t cut = grown_from + drive_.decide_tear(Kind::tear, site, end - grown_from);
      return redo.land(write.offset, cut, cut);
    }
    if (end > file.data.size()) file.data.resize(end);
    if (remains == Remains::zeros) return;
    if (remains == Remains::garbage) {
      std::string garbage;
      for (std::size_t at = grown_from; at < end; ++at)
        garbage += static_cast<char>(scramble(at + 1));
      return file.data.write(grown_from, garbage);
    }
    const std::size_t sector = drive_.options.sector_size;
    const std::size_t parts = sectors_of(write) - (remains == Remains::holed ? 1 : 0);
    const std::size_t edge =
        (write.offset / sector + drive_.decide_tear(Kind::tear, site, parts)) * sector;
    if (remains != Remains::tail_only) redo.land(write.offset, edge);
    if (remains == Remains::head_only) return;
    redo.land(remains == Remains::holed ? edge + sector : edge, end);
  }

  static std::string harm_text(std::string_view path, const DataChange& change, Remains remains,
                               std::size_t size_now) {
    if (change.length == 0) {
      return fmt::format("the truncation of {} to {} is lost", path, bytes_text(change.offset));
    }
    const std::string state = remains == Remains::lost ? "is lost"
                              : remains == Remains::cut_short
                                  ? fmt::format("is cut short after {}", size_now - change.offset)
                                  : fmt::format("is torn ({})", all_remains[place(remains)].name);
    return fmt::format("the write of {} at {} of {} {}", bytes_text(change.length), change.offset,
                       path, state);
  }

  void trace() {
    std::vector<std::string> texts;
    texts.reserve(losses_.size());
    for (const DiskLoss& loss : losses_) texts.push_back(loss.text);
    if (texts.empty()) texts.emplace_back("nothing is lost");
    if (texts.size() > most_harms_told + 1) {
      texts.resize(most_harms_told);
      texts.push_back(fmt::format("and {} more", losses_.size() - most_harms_told));
    }
    drive_.trace_harm(
        process_, "power cut",
        fmt::format("loses power to disk {}: {}", drive_.device.name.text(), joined(texts, "; ")),
        std::move(losses_));
  }

  Drive& drive_;
  RunState& run_;
  Process& process_;
  Remains usual_;
  bool made_exception_ = false;  // By the latest decision.
  std::vector<DiskLoss> losses_;
};

}  // namespace

bool Drive::loses_power(Process& process, std::optional<Duration> length) {
  const PowerCutRule rule = device.rules.power_cuts;
  if (rule == PowerCutRule::never) {
    process.lost_power = false;
    return false;
  }
  const PowerCuts cuts = rule == PowerCutRule::all ? PowerCuts::all : options.power_cuts;
  write_back_by_age();
  const auto stays_up = [&](const Process* user) { return user != &process && user->spared; };
  if (cuts == PowerCuts::never || std::ranges::count(users_, &process) == 0 ||
      std::ranges::any_of(users_, stays_up)) {
    return false;
  }
  const bool certain = cuts == PowerCuts::all;
  if (certain) process.lost_power = true;
  if (tree.all_synced()) return false;
  const PowerLoss simplest = certain ? PowerLoss::loses : PowerLoss::none;
  Draw draw = next_draw(Kind::power_cut, site_of(Kind::power_cut, device.name, process.label),
                        {static_cast<std::int64_t>(simplest)});
  if (certain) draw.closed = set_of(PowerLoss::none);
  // With random crashes off, a scripted one takes no other node with it.
  draw.spared = !certain && users_.size() > 1 && !device.rules.allows(Fault::crash);
  const auto loss = static_cast<PowerLoss>(device.run.decider.named(draw).value);
  process.lost_power = process.lost_power.value_or(false) || loss != PowerLoss::none;
  if (loss == PowerLoss::none) return false;

  durable_writes.clear();
  PowerCut(*this, process, loss == PowerLoss::keeps ? Remains::kept : Remains::lost).strike();
  for (Process* user : std::vector(users_)) {
    if (user->state != Process::State::down) user->lost_power = true;
    device.outages.crash(*user, length);
  }
  return true;
}

}  // namespace derail::detail
