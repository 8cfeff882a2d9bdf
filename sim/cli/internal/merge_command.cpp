#include <derail/sim/campaign/internal/merge.hpp>
#include <derail/sim/cli/internal/announcement.hpp>
#include <derail/sim/cli/internal/commands.hpp>
#include <derail/sim/cli/internal/output_file.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <fmt/format.h>

#include <memory>

namespace derail::cli {
namespace {

struct MergeArguments {
  std::vector<std::string> folders;
  std::optional<std::string> out, label;
  AnnouncementArguments announcing;
};

ExitStatus merge(const MergeArguments& arguments) {
  if (arguments.folders.empty() || !arguments.out) {
    throw InputError("merge takes the shards' folders, and --out DIR for the result");
  }
  check_out_folder(arguments.out);
  const detail::ReservedOutput reserved{arguments.announcing.json,
                                        arguments.announcing.junit == "-"};
  campaign::MergeRequest request{arguments.folders, *arguments.out, arguments.label};
  request.known = arguments.announcing.prepare();
  request.fail_unreached = arguments.announcing.fail_unreached;

  campaign::Merged merged = campaign::merge(request);
  for (const std::string& notice : merged.notices) fmt::print(stderr, "{}\n", notice);
  const Announcement announcement{std::move(merged.results),
                                  request.known.value_or(campaign::KnownCauses())};
  const ExitStatus status = announce(announcement, arguments.announcing);
  if (status == ExitStatus::bad_input) throw InputError(announcement.results.judgement.reason);
  return status;
}

}  // namespace

Command merge_command() {
  const auto arguments = std::make_shared<MergeArguments>();
  Command command{
      .name = "merge",
      .summary = "Join the shards of a campaign",
      .examples = {"merge shard-0 shard-1 shard-2 --out night",
                   "merge shards/* --out night --known known.toml --junit night.xml"},
      .options = {{"folder", "DIR", "Where a shard keeps its results", &arguments->folders},
                  {"--out", "DIR", "Where to keep the joined results and cases", &arguments->out},
                  {"--label", "TEXT", "Its name in the dashboard [the shards']",
                   &arguments->label}},
      .run = [arguments] { return merge(*arguments); }};
  arguments->announcing.add_to(command.options);
  return command;
}

}  // namespace derail::cli
