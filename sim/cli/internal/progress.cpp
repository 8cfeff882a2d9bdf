#include <derail/sim/cli/internal/figures.hpp>
#include <derail/sim/cli/internal/progress.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace derail::cli {
namespace {

using campaign::Seconds;

// A log that cannot be written must not end a campaign, so this is not fmt::print, which throws.
void say(const std::string& text) { std::fputs(text.c_str(), stderr); }

bool is_terminal() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || kind != std::string_view("dumb"));
}

std::size_t terminal_width() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(const campaign::Request& request)
    : request_(request), terminal_(is_terminal()) {}

void Progress::start(std::uint64_t first_seed) {
  const auto& targets = request_.targets;
  std::string line = "Searching ";
  line +=
      targets.size() == 1 ? targets.front().scenario->name : counted(targets.size(), "scenario");
  if (request_.time) {
    line += fmt::format(" for {}{}", request_.fail_fast || request_.seeds ? "up to " : "",
                        to_string(*request_.time));
  }
  if (request_.seeds) line += " over " + counted(*request_.seeds, "seed");
  line += fmt::format(" from seed {}", first_seed);
  if (request_.share.count > 1) line += ", as shard " + to_string(request_.share);
  notice(fmt::format("{}, with {}.", line, counted(request_.jobs, "job")));
}

void Progress::notice(const std::string& line) {
  erase();
  say(inert(line) + "\n");
}

void Progress::erase() {
  if (std::exchange(drawn_, false)) say("\r\x1b[K");
}

void Progress::update(const campaign::ShardRecord& shard) {
  if (first_ && shard.elapsed < next_) return;
  const bool is_first = !first_;
  if (is_first) first_ = {shard.elapsed, shard.runs()};
  const Seconds running = shard.elapsed - first_->elapsed;
  next_ = shard.elapsed + (terminal_ ? 200ms : std::clamp<Seconds>(running / 2, 10s, 10min));
  if (is_first) return;
  if (!terminal_) return say(describe(shard) + "\n");
  say(fmt::format("\r{:.{}}\x1b[K", describe(shard), terminal_width() - 1));
  drawn_ = true;
}

std::string Progress::describe(const campaign::ShardRecord& shard) const {
  std::uint64_t failures = 0, causes = 0, probes = 0, reached = 0;
  for (const campaign::TargetRecord& target : shard.targets) {
    for (const campaign::Cause& cause : target.results.causes) failures += cause.count;
    for (const campaign::ProbeCount& probe : target.results.probes) reached += probe.runs > 0;
    causes += target.results.causes.size();
    probes += target.results.probes.size();
  }
  const std::uint64_t runs = shard.runs();
  const double speed =
      static_cast<double>(runs - first_->runs) / (shard.elapsed - first_->elapsed).count();

  Seconds left = request_.time.value_or(longest_duration) - shard.elapsed;
  if (request_.seeds) {
    const std::uint64_t all =
        positions_of(request_, shard.first_seed).size() * shard.targets.size();
    left = std::min(left, Seconds(static_cast<double>(all - runs) / std::max(speed, 0.001)));
  }
  return fmt::format("{} {}, {}/s, {}, {}/{} probes, {}", rough(static_cast<double>(runs)),
                     runs == 1 ? "run" : "runs", rough(speed),
                     left > 0s ? rough(left) + " left" : "finishing", reached, probes,
                     failures == 0
                         ? "no failures"
                         : counted(failures, "failure") + " of " + counted(causes, "cause"));
}

}  // namespace derail::cli
