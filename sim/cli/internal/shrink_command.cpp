#include <derail/sim/campaign/internal/folder.hpp>
#include <derail/sim/cli/internal/announcement.hpp>
#include <derail/sim/cli/internal/commands.hpp>
#include <derail/sim/cli/internal/json_text.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/internal/case_outcome.hpp>
#include <derail/sim/report/story.hpp>
#include <derail/sim/shrink/internal/simplicity.hpp>
#include <derail/sim/shrink/investigation.hpp>

#include <fmt/format.h>

#include <filesystem>
#include <memory>

namespace derail::cli {
namespace {

constexpr Duration usual_budget = 1min;

struct ShrinkArguments {
  std::optional<std::string> file, out;
  std::optional<Duration> time;
  bool json = false;
};

bool is_simpler(const Case& one, const Case& other) {
  return detail::complexity_of({one.settings, one.decisions}) <
         detail::complexity_of({other.settings, other.decisions});
}

// Saves each simpler case. A file that is shrunk in place is copied first, with its comments.
class Saver {
 public:
  Saver(const ShrinkArguments& arguments, Case start)
      : path(arguments.out.value_or(*arguments.file)),
        saved(std::move(start)),
        original_(*arguments.file) {
    std::error_code missing;
    in_place_ = std::filesystem::equivalent(path, original_, missing);
    if (!in_place_ && std::filesystem::exists(path) && !is_case_file(path)) {
      throw InputError(fmt::format("--out {} would replace something that is not a case", path));
    }
    if (!in_place_) detail::check_writable("--out", path);
  }

  /// A case whose faults had to be `moved` is better than the one in the file, however long it is.
  void offer(const Case& found, bool moved) {
    if (!moved && !is_simpler(found, saved)) return;
    if (in_place_ && backup.empty()) keep_original();
    write(found);
  }

  /// Leaves `found` in the file, unless that would only reformat the original.
  void finish(const Case& found, bool moved) {
    if (!in_place_ || !backup.empty()) return write(found);
    offer(found, moved);
  }

  std::string path, backup;
  Case saved;

 private:
  void keep_original() {
    backup = original_ + ".orig";
    for (int number = 2; std::filesystem::exists(backup); ++number) {
      backup = fmt::format("{}.orig{}", original_, number);
    }
    campaign::copy_file(original_, backup);
  }

  void write(const Case& found) {
    write_case(path, found);
    saved = found;
  }

  std::string original_;
  bool in_place_ = false;
};

ExitStatus nothing_to_shrink(const ShrinkArguments& arguments, const Target& target,
                             const Case& start, bool searched_around) {
  const Replayed replayed = replay_isolated(target, start);
  const campaign::Judgement judgement =
      searched_around ? campaign::judge(start, replayed)
                      : campaign::Judgement{campaign::Judgement::Kind::proved_nothing};
  if (arguments.json) {
    print_json({{"case", *arguments.file},
                {"verdict", judgement.name()},
                {"law", replayed.failure ? Json(replayed.failure->law) : Json()},
                {"decisions", start.decisions.size()},
                {"same_failure", false}});
  } else if (!searched_around) {
    fmt::print(
        "The case holds as written, but the budget ran out in the search around it, so this "
        "proves nothing. Give it more --time.\n");
  } else {
    fmt::print("{}There is nothing to shrink.\n", detail::case_outcome(start, replayed));
  }
  return exit_status(judgement);
}

void print_summary(const Case& start, const Finding& finding, const Saver& saver) {
  for (const Decision& decision : saver.saved.decisions) {
    fmt::print("  {}\n", inert(to_string(decision)));
  }
  const std::string reruns = counted(finding.reruns, "rerun");
  if (finding.moved) {
    fmt::print("The case held as written, but fails with its faults moved. It is now: {}\n",
               inert(saver.path));
  } else if (is_simpler(saver.saved, start)) {
    fmt::print("Found a simpler case, with {} where there were {}, in {}: {}\n",
               counted(saver.saved.decisions.size(), "decision"), start.decisions.size(), reruns,
               inert(saver.path));
  } else {
    fmt::print("Found nothing simpler in {}: {}\n", reruns, inert(saver.path));
  }
  if (!saver.backup.empty()) fmt::print("The original is now {}\n", inert(saver.backup));
  if (!finding.verified) {
    fmt::print("The failure does not come back in every fresh process.\n");
  } else if (!finding.minimal) {
    fmt::print("{} Run this again to go on, or give it more --time.\n",
               finding.timed_out ? "The CPU time ran out." : "The budget ran out.");
  }
}

ExitStatus shrink_file(const Program& program, const ShrinkArguments& arguments) {
  if (!arguments.file) throw InputError("shrink takes a case file");
  if (arguments.time && *arguments.time <= 0ns) throw InputError("--time must be more than 0");
  if (arguments.out == "-") throw InputError("--out takes a file: a case is saved as it shrinks");
  const detail::ReservedOutput reserved{arguments.json};
  const Case start = read_case(*arguments.file);
  const Target target = target_of(program.catalog, start);
  Saver saver(arguments, start);
  const auto finding = shrink(
      target, start,
      {.budget = arguments.time.value_or(usual_budget),
       .on_progress = [&](const Finding& so_far) { saver.offer(so_far.smallest, so_far.moved); },
       .cpu_time = arguments.time});
  if (!finding || finding->undecided) return nothing_to_shrink(arguments, target, start, !finding);

  const bool stands = finding->verified && (finding->moved || start.is_about(finding->failure));
  saver.finish(stands ? finding->smallest : start, stands && finding->moved);
  if (arguments.json) {
    print_json({{"case", saver.path},
                {"law", saver.saved.law},
                {"decisions", saver.saved.decisions.size()},
                {"verdict", "failed"},
                {"moved", finding->moved},
                {"same_failure", true},
                {"decisions_before", start.decisions.size()},
                {"reruns", finding->reruns},
                {"minimal", finding->minimal},
                {"timed_out", finding->timed_out},
                {"verified", finding->verified}});
  } else {
    print_summary(start, *finding, saver);
  }
  return ExitStatus::law_broke;
}

}  // namespace

Command shrink_command(const Program& program) {
  const auto arguments = std::make_shared<ShrinkArguments>();
  return {
      .name = "shrink",
      .summary = "Make a case smaller while the same law breaks for the same cause",
      .examples = {"shrink CASE.toml", "shrink CASE.toml --time 10m --out smaller.toml"},
      .options = {{"case", "CASE", "A case file", &arguments->file},
                  {"--time", "DURATION", "The budget, in CPU time (default 1m)", &arguments->time},
                  {"--out", "FILE", "Write here, rather than over CASE", &arguments->out},
                  {"--json", "", "Print one JSON object", &arguments->json}},
      .run = [&program, arguments] { return shrink_file(program, *arguments); }};
}

}  // namespace derail::cli
