// What a crash does to a disk. One decision says whether the power went, and whether unsynced
// changes were lost or kept on the whole. Each change then has a decision of its own, whose
// simplest value is to go with the rest. So a case lists only the exceptions that matter.

#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/disk/internal/drive.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <algorithm>
#include <array>

namespace derail::detail {
namespace {

enum class Crash : std::size_t { usual, loses, keeps };
constexpr std::array<std::string_view, 3> crash_names{"process only", "power cut loses unsynced",
                                                      "power cut keeps unsynced"};

enum class Remains : std::size_t {
  as_the_rest,
  lost,
  kept,
  cut_short,  ///< The file ends inside the write.
  zeros,      ///< The file grew, but the bytes never came.
  garbage,    ///< The same, over blocks that held something else.
  head_only,  ///< Its first sectors came.
  tail_only,
  holed,  ///< All its sectors came but one.
};
using RemainsNames = std::array<std::string_view, 9>;
constexpr RemainsNames remains_names{"as the rest", "lost",      "kept",      "cut short", "zeros",
                                     "garbage",     "head only", "tail only", "holed"};
constexpr RemainsNames whole_or_nothing{remains_names[0], remains_names[1], remains_names[2]};

constexpr std::size_t place(Remains remains) { return static_cast<std::size_t>(remains); }

std::string text_of(const NameChange& change) {
  if (!change.from.directory) return "the creation of " + change.new_path;
  if (!change.to.directory) return "the removal of " + change.old_path;
  return fmt::format("the renaming of {} to {}", change.old_path, change.new_path);
}

class PowerCut {
 public:
  PowerCut(Drive& drive, Process& process, Remains usual, Rate exceptions)
      : drive_(drive),
        sim_(drive.device.sim),
        process_(process),
        usual_(usual),
        exceptions_(exceptions) {}

  void strike() {
    settle_names();
    drive_.tree.each_changed_file(
        [&](Inode& file, const std::string& path) { settle_data(file, path); });
    if (sim_.tracer.on()) trace();
  }

 private:
  static constexpr std::size_t most_harms_told = 6;

  Stream<3> stream_of(std::string_view path) { return drive_.device.stream / sim_.label(path); }

  Remains decide(const Stream<4>& stream, RemainsNames names) {
    names[place(usual_)] = {};
    const Pick pick = sim_.decider.pick(stream, drive_.next_draw(stream), names, [&](Dice& dice) {
      if (!dice.chance(exceptions_)) return Pick{};
      std::array<std::uint64_t, remains_names.size()> shares{0, 4, 4, 3, 1, 1, 1, 1, 1};
      for (std::size_t i = 0; i < shares.size(); ++i) shares[i] *= names[i].empty() ? 0 : 1;
      return Pick{dice.weighted(shares)};
    });
    return pick.choice == 0 ? usual_ : static_cast<Remains>(pick.choice);
  }

  void settle_names() {
    std::vector<bool> kept;
    std::vector<std::string> texts;
    for (const NameChange& change : drive_.tree.name_changes()) {
      const Stream stream = !change.to.directory    ? stream_of(change.old_path) / "removal"
                            : change.from.directory ? stream_of(change.new_path) / "renaming"
                                                    : stream_of(change.new_path) / "creation";
      kept.push_back(decide(stream, whole_or_nothing) == Remains::kept);
      if (sim_.tracer.on()) texts.push_back(text_of(change));
    }
    drive_.tree.lose_names(kept);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (!kept[i]) harms_.push_back(texts[i] + " is lost");
    }
  }

  void settle_data(Inode& file, const std::string& path) {
    const Stream stream = stream_of(path);
    const std::vector<DataChange> changes = file.roll_back();
    const std::size_t harms_before = harms_.size();
    std::size_t lost = 0;
    for (const DataChange& change : changes) {
      const Remains remains = change.state == DataChange::State::synced ? Remains::kept
                              : change.length == 0
                                  ? decide(stream / "truncation", whole_or_nothing)
                                  : decide(stream / "write", open_to(file, change));
      if (remains == Remains::kept) {
        file.redo(change);
        continue;
      }
      remains == Remains::lost ? static_cast<void>(++lost)
                               : tear(file, change, remains, stream / "tear");
      if (sim_.tracer.on()) harms_.push_back(harm_text(path, change, remains, file.data.size()));
    }
    sim_.digest.add(file.data.size());
    if (sim_.tracer.on() && lost > 1 && lost == changes.size()) {
      harms_.resize(harms_before);
      harms_.push_back(fmt::format("all {} unsynced changes to {} are lost", lost, path));
    }
  }

  [[nodiscard]] std::size_t sectors_of(const DataChange& write) const {
    const std::size_t size = drive_.options.sector_size;
    return (write.offset + write.length - 1) / size - write.offset / size + 1;
  }

  [[nodiscard]] RemainsNames open_to(const Inode& file, const DataChange& write) const {
    RemainsNames names = remains_names;
    const auto close_unless = [&](bool possible, std::initializer_list<Remains> all) {
      for (const Remains remains : all) {
        if (!possible) names[place(remains)] = {};
      }
    };
    const std::size_t end = write.offset + write.length;
    close_unless(end > std::max(write.offset, file.data.size()) + 1, {Remains::cut_short});
    close_unless(end > file.data.size(), {Remains::zeros, Remains::garbage});
    close_unless(sectors_of(write) > 1, {Remains::head_only, Remains::tail_only});
    close_unless(sectors_of(write) > 2, {Remains::holed});
    return names;
  }

  // Nothing outside the write's own range changes, except that a gap before it reads as zeros.
  void tear(Inode& file, const DataChange& write, Remains remains, const Stream<4>& stream) {
    const std::size_t end = write.offset + write.length;
    const std::size_t grown_from = std::max(write.offset, file.data.size());
    const auto land = [&](std::size_t from, std::size_t to) {
      file.overwrite(from, std::string_view(write.bytes).substr(from - write.offset, to - from));
    };
    if (remains == Remains::cut_short) {
      return land(write.offset, grown_from + drive_.decide_tear(stream, end - grown_from));
    }
    if (end > file.data.size()) file.data.resize(end);
    if (remains == Remains::zeros) return;
    if (remains == Remains::garbage) {
      for (std::size_t at = grown_from; at < end; ++at) {
        file.data[at] = static_cast<char>(scramble(at + 1));
      }
      return;
    }
    const std::size_t sector = drive_.options.sector_size;
    const std::size_t parts = sectors_of(write) - (remains == Remains::holed ? 1 : 0);
    const std::size_t edge = (write.offset / sector + drive_.decide_tear(stream, parts)) * sector;
    if (remains != Remains::tail_only) land(write.offset, edge);
    if (remains != Remains::head_only) land(remains == Remains::holed ? edge + sector : edge, end);
  }

  static std::string harm_text(std::string_view path, const DataChange& change, Remains remains,
                               std::size_t size_now) {
    if (change.length == 0) {
      return fmt::format("the truncation of {} to {} is lost", path, bytes_text(change.offset));
    }
    const std::string state = remains == Remains::lost ? "is lost"
                              : remains == Remains::cut_short
                                  ? fmt::format("is cut short after {}", size_now - change.offset)
                                  : fmt::format("is torn ({})", remains_names[place(remains)]);
    return fmt::format("the write of {} at {} of {} {}", bytes_text(change.length), change.offset,
                       path, state);
  }

  void trace() {
    if (harms_.empty()) harms_.emplace_back("nothing is lost");
    if (harms_.size() > most_harms_told + 1) {
      const std::size_t untold = harms_.size() - most_harms_told;
      harms_.resize(most_harms_told);
      harms_.push_back(fmt::format("and {} more", untold));
    }
    Device& device = drive_.device;
    device.last_write =
        sim_.tracer.add(&process_, {.kind = StepKind::call,
                                    .peer = std::string(device.name.text()),
                                    .subject = "power cut",
                                    .text = fmt::format("loses power to disk {}: {}",
                                                        device.name.text(), joined(harms_, "; ")),
                                    .cause = device.last_write,
                                    .fault = true});
  }

  Drive& drive_;
  Simulation& sim_;
  Process& process_;
  Remains usual_;
  Rate exceptions_;
  std::vector<std::string> harms_;
};

}  // namespace

void Drive::after_crash(Process& process, std::optional<Duration> length) {
  const auto stays_up = [&](const Process* user) { return user != &process && user->spared; };
  if (options.power_cuts == PowerCuts::never || std::ranges::count(users_, &process) == 0 ||
      std::ranges::any_of(users_, stays_up) || tree.all_synced()) {
    return;
  }
  Simulation& sim = device.sim;
  const bool certain = options.power_cuts == PowerCuts::all;
  auto names = crash_names;
  if (certain) names = {crash_names[1], {}, crash_names[2]};

  const Stream stream = device.stream / process.label / "crash";
  Rate exceptions;
  const Pick pick = sim.decider.pick(stream, next_draw(stream), names, [&](Dice& dice) {
    constexpr std::array rates{Rate{}, percent(10), percent(50), percent(90)};
    exceptions = rates[dice.below(rates.size())];
    // With random crashes off, a scripted one takes no other node with it.
    if (!certain && users_.size() > 1 && !sim.aim.allows(Fault::crash)) return Pick{};
    const std::array<std::uint64_t, 3> shares{certain ? 3U : 2U, certain ? 0U : 3U, 2};
    return Pick{dice.weighted(shares)};
  });
  const auto crash = static_cast<Crash>(pick.choice);
  if (crash == Crash::usual && !certain) return;

  PowerCut(*this, process, crash == Crash::keeps ? Remains::kept : Remains::lost, exceptions)
      .strike();
  for (Process* user : std::vector(users_)) sim.faults.crash(*user, length);
  sim.sqlite.cut_off(*this);
}

}  // namespace derail::detail
