#include <derail/assert.hpp>
#include <derail/sim/campaign/internal/agenda.hpp>
#include <derail/sim/campaign/internal/signals.hpp>
#include <derail/sim/campaign/internal/store.hpp>
#include <derail/sim/campaign/internal/supervisor.hpp>
#include <derail/sim/isolation/internal/usage.hpp>

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

namespace derail::campaign {
namespace {

using detail::usage_of;
using detail::wall_clock;

constexpr int tick_milliseconds = 50;
/// How long a stopped campaign waits for the runs under way.
constexpr Seconds stop_grace = 500ms;
/// Saves are this many times as far apart as they are long, within these bounds.
constexpr double save_spacing = 100;
constexpr Seconds soonest_save = 200ms, latest_save = 5s;
/// A seed whose worker is killed this often must be what the kernel kills it for.
constexpr int most_kills = 3;

Seconds cpu_used_with_children() { return usage_of().cpu + usage_of(RUSAGE_CHILDREN).cpu; }

/// One core's worth of work. Its worker waits while an investigator runs in its place.
struct Job {
  std::optional<Worker> worker;
  std::optional<Investigator> investigator;
  std::optional<Task> task;
  Seconds began{};
};

class Supervisor {
 public:
  Supervisor(const Request& request, const Listener& listener, Store& store,
             CampaignRecord& campaign, const SignalTrap& signals, std::vector<Retry> retries)
      : request_(request),
        listener_(listener),
        store_(store),
        campaign_(campaign),
        signals_(signals),
        agenda_(request, seeds_, causes_, std::move(retries)),
        jobs_(request.jobs) {}

  void run() {
    DERAIL_ASSERT(!shard_.finished);
    while (signals_.caught() == 0 && assign_tasks()) tick();

    *stop_ = true;
    const Seconds give_up = wall_clock() + stop_grace;
    while (std::ranges::any_of(jobs_, is_searching) && wall_clock() < give_up) tick();
    // Those last runs may have failed in new ways.
    while (signals_.caught() == 0 && assign_tasks()) tick();
    jobs_.clear();

    shard_.finished = signals_.caught() == 0;
    share_out_other_cpu();
    save();
  }

 private:
  static bool is_searching(const Job& job) { return job.task && !job.investigator; }

  [[nodiscard]] Seconds elapsed() const { return wall_clock() - origin_; }

  /// False if there is nothing left to wait for.
  bool assign_tasks() {
    *stop_ = *stop_ || agenda_.search_is_over(elapsed());
    for (Job& job : jobs_) {
      if (job.task) continue;
      job.task = agenda_.next(elapsed());
      if (!job.task) break;
      job.began = wall_clock();
      std::visit([&](const auto& task) { begin(job, task); }, *job.task);
    }
    const bool has_answer = request_.fail_fast && causes_.failed();
    return std::ranges::any_of(
        jobs_, [&](const Job& job) { return job.investigator || (job.task && !has_answer); });
  }

  void begin(Job& job, const Batch& batch) {
    if (!job.worker) job.worker.emplace(request_, *stop_);
    job.worker->begin(batch);
  }

  void begin(Job& job, const Audit& audit) { job.investigator.emplace(request_, audit); }

  void begin(Job& job, const Retry& retry) { job.investigator.emplace(request_, retry); }

  void begin(Job& job, const Inquiry& inquiry) {
    job.investigator.emplace(request_, inquiry, [&](const TaskReport& report) {
      return causes_.command_for(inquiry, report);
    });
  }

  void tick() {
    std::vector<pollfd> waits;
    for (const Job& job : jobs_) {
      const int descriptor = job.investigator ? job.investigator->descriptor()
                             : job.task       ? job.worker->descriptor()
                                              : -1;
      waits.push_back({descriptor, POLLIN, 0});
    }
    poll(waits.data(), waits.size(), tick_milliseconds);
    for (std::size_t i = 0; i < waits.size(); ++i) {
      Job& job = jobs_[i];
      if (waits[i].revents == 0) {
        if (job.task && is_overdue(job)) abandon(job);
        continue;
      }
      if (!std::visit([&](const auto& task) { return receive(job, task); }, *job.task)) continue;
      agenda_.charge(*job.task, wall_clock() - job.began);
      job.task.reset();
    }
    if (wall_clock() >= next_save_) {
      if (!*stop_) assign_tasks();  // So that no job stands idle while the disk syncs.
      save();
    }
    shard_.elapsed = elapsed();
    listener_.on_progress(shard_);
  }

  // A run that is under way when the time ends may be an endless loop, which must not pass.
  [[nodiscard]] bool is_overdue(const Job& job) const {
    const Seconds late = elapsed() - agenda_.deadline(*job.task, job.began - origin_);
    const bool may_hang = is_searching(job) && job.worker->is_stalled();
    return late > (may_hang ? request_.limits.hang : 0s);
  }

  void abandon(Job& job) {
    const std::size_t target = std::visit([](const auto& task) { return task.target; }, *job.task);
    const std::string& name = results(target).name;
    if (job.investigator) {
      listener_.on_notice(fmt::format("Time ran out while looking into a seed of {}.", name));
      if (const auto* const inquiry = std::get_if<Inquiry>(&*job.task)) causes_.close(*inquiry);
    } else {
      listener_.on_notice(fmt::format("Time ran out at seed {} of {}, so that run does not count.",
                                      shard_.share.seed_at(job.worker->position()), name));
      seeds_.give_up(target);
    }
    job.worker.reset();
    job.investigator.reset();
    job.task.reset();
  }

  // Each `receive` takes one message from a job, and says whether its task has ended.

  bool receive(Job& job, const Batch& batch) {
    auto result = job.worker->finish();
    const Span done = std::visit([&](auto& what) { return count(job, batch, what); }, result);
    shard_.targets[batch.target].done.add(done);
    seeds_.settle(batch, done, wall_clock() - job.began);
    return true;
  }

  bool receive(Job& job, const Inquiry& inquiry) {
    const auto report = next_report(job, inquiry.target, inquiry.group.seed);
    if (report) {
      causes_.file(inquiry, *report);
    } else {
      causes_.close(inquiry);
    }
    return !report;
  }

  bool receive(Job& job, const Audit& audit) {
    const auto report = next_report(job, audit.target, audit.sample.seed);
    if (report) {
      note(audit.target,
           {1, audit.sample.seed, audit.sample.events, report->law, report->violation});
    }
    return !report;
  }

  bool receive(Job& job, const Retry& retry) {
    const auto report = next_report(job, retry.target, retry.seed);
    if (report) count_failed_run(retry.target, retry.seed, report->law, report->violation);
    return !report;
  }

  std::optional<TaskReport> next_report(Job& job, std::size_t target, std::uint64_t seed) {
    const Seconds before = usage_of(RUSAGE_CHILDREN).cpu;
    try {
      if (auto report = job.investigator->next()) return report;
    } catch (const Investigator::Unfinished& error) {
      listener_.on_notice(fmt::format("Could not look into seed {} of {}: {}", seed,
                                      results(target).name, error.what()));
    }
    job.investigator.reset();
    add_totals(target, {.cpu = usage_of(RUSAGE_CHILDREN).cpu - before});
    return std::nullopt;
  }

  // Each `count` records how a batch ended, and gives the seeds that are now done.

  Span count(Job& job, const Batch& batch, Tally& tally) {
    DERAIL_ASSERT(tally.totals.runs >= 1 && tally.totals.runs <= batch.positions.size());
    add_totals(batch.target, tally.totals);
    for (const ProbeCount& probe : tally.probes) {
      count_probe(results(batch.target).probes, probe.name, probe.runs);
    }
    for (const ProbeCount& call : tally.missing_calls) {
      count_probe(results(batch.target).missing_calls, call.name, call.runs);
    }
    for (FailureGroup& group : tally.failures) note(batch.target, std::move(group));
    agenda_.offer(batch.target, tally.sample);
    if (tally.has_grown) job.worker.reset();
    return {batch.positions.begin, batch.positions.begin + tally.totals.runs};
  }

  Span count(Job& job, const Batch& batch, Death& death) {
    job.worker.reset();
    const std::uint64_t position =
        std::clamp(death.run, batch.positions.begin, batch.positions.end - 1);
    const std::uint64_t seed = shard_.share.seed_at(position);
    if (death.killed && ++kills_[{batch.target, seed}] >= most_kills) {
      death.failure = {.law = std::string(memory_law),
                       .violation = {std::string(memory_cause), "a run that fits in memory",
                                     "its process was killed, again and again"}};
    }
    if (!death.failure) return {position, position};
    if (death.failure->law == no_hang_law) seeds_.expect_hangs(batch.target);
    count_failed_run(batch.target, seed, death.failure->law, death.failure->violation);
    return {position, position + 1};
  }

  void count_failed_run(std::size_t target, std::uint64_t seed, const std::string& law,
                        const Violation& violation) {
    add_totals(target, {.runs = 1});
    note(target, {.seed = seed, .law = law, .violation = violation});
  }

  void note(std::size_t target, FailureGroup group) {
    const Cause* const cause = causes_.note(target, std::move(group));
    if (cause == nullptr) return;
    listener_.on_notice(fmt::format("{} {}: \"{}\" broke at seed {} ({})",
                                    cause->known_until ? "Known failure in" : "Failure in",
                                    results(target).name, cause->law, cause->seed, cause->label));
    next_save_ = 0s;
  }

  ScenarioResults& results(std::size_t target) { return shard_.targets[target].results; }

  void add_totals(std::size_t target, const Totals& totals) {
    results(target).totals += totals;
    cpu_counted_ += totals.cpu;
  }

  // That of the supervisor itself, and of workers between their last tally and their end.
  void share_out_other_cpu() {
    const Seconds other = std::max<Seconds>(cpu_used_with_children() - cpu_counted_, 0s);
    for (TargetRecord& target : shard_.targets) {
      target.results.totals.cpu += other / shard_.targets.size();
    }
  }

  void save() {
    const Seconds began = wall_clock();
    shard_.elapsed = elapsed();
    store_.save(campaign_);
    const Seconds now = wall_clock();
    // However slow the disk, a kill loses only a small part of the work so far.
    const Seconds spacing = std::min((now - began) * save_spacing, (now - resumed_) / 3);
    next_save_ = now + std::clamp(spacing, soonest_save, latest_save);
  }

  const Request& request_;
  const Listener& listener_;
  Store& store_;
  CampaignRecord& campaign_;
  const SignalTrap& signals_;
  ShardRecord& shard_ = campaign_.shards.front();

  SeedQueue seeds_{request_, shard_};
  CauseTracker causes_{request_, campaign_};
  Agenda agenda_;
  Shared<std::atomic<bool>> stop_;
  std::deque<Job> jobs_;
  std::map<std::pair<std::size_t, std::uint64_t>, int> kills_;

  Seconds resumed_ = wall_clock();
  Seconds origin_ = resumed_ - shard_.elapsed;
  Seconds next_save_ = resumed_ + soonest_save;
  Seconds cpu_counted_ = cpu_used_with_children();
};

// Fresh seeds could miss what an earlier campaign of the same build found, and so hide it.
std::vector<Retry> earlier_failures(const Request& request, const ShardRecord& shard,
                                    const std::vector<CampaignRecord>& earlier) {
  if (request.first_seed || request.seeds) return {};
  std::map<std::tuple<std::size_t, std::string, std::string>, std::uint64_t> seeds;
  const auto add = [&](const TargetRecord& old) {
    const auto same = std::ranges::find(shard.targets, old.fingerprint, &TargetRecord::fingerprint);
    if (same == shard.targets.end()) return;
    for (const Cause& cause : old.results.causes) {
      if (cause.seed % shard.share.count != shard.share.index) continue;
      seeds[{same - shard.targets.begin(), cause.law, cause.label}] = cause.seed;
    }
  };
  for (const CampaignRecord& campaign : earlier) {
    for (const ShardRecord& old : campaign.shards) {
      if (old.build == shard.build && old.id != shard.id) std::ranges::for_each(old.targets, add);
    }
  }
  std::vector<Retry> retries;
  retries.reserve(seeds.size());
  for (const auto& [key, seed] : seeds)
    retries.push_back({std::get<0>(key), seed, std::get<1>(key)});
  return retries;
}

// Only an unfinished campaign resumes. A run may depend on more than its build, as on the
// environment or a file, so a finished one never stands in for running again.
CampaignRecord begin_or_resume(const Request& request, const Listener& listener, Store& store,
                               const std::vector<CampaignRecord>& earlier) {
  ShardRecord fresh = new_shard(request);
  const auto same = std::find_if(earlier.rbegin(), earlier.rend(), [&](const CampaignRecord& old) {
    const ShardRecord& shard = old.shards.front();
    return !old.merged && shard.request == fresh.request && shard.share == fresh.share;
  });
  if (same != earlier.rend() && !same->shards.front().finished) {
    CampaignRecord campaign = *same;
    ShardRecord& shard = campaign.shards.front();
    listener.on_notice(
        fmt::format("Resuming the campaign in {}, which began at seed {}, after {} runs.",
                    request.folder, shard.first_seed, shard.runs()));
    if (!request.label.empty()) campaign.label = request.label;
    shard.program = request.program;
    for (std::size_t i = 0; i < shard.targets.size(); ++i) {
      shard.targets[i].results.name = fresh.targets[i].results.name;
    }
    return campaign;
  }

  listener.on_start(fresh.first_seed);
  CampaignRecord campaign{store.next_number(), request.label, request.commit};
  campaign.shards.push_back(std::move(fresh));
  return campaign;
}

}  // namespace

Conclusion run_campaign(const Request& request, const Listener& listener) {
  const SignalTrap signals;
  Store store(request.folder, Store::Access::write);
  std::vector<CampaignRecord> earlier = store.load_all();
  CampaignRecord campaign = begin_or_resume(request, listener, store, earlier);
  campaign.fail_unreached = request.fail_unreached;
  store.save(campaign);
  std::vector<Retry> retries =
      earlier_failures(request, campaign.shards.front(), std::exchange(earlier, {}));
  if (!retries.empty()) {
    listener.on_notice(fmt::format("This build has failed in {} before, so those seeds run first.",
                                   request.folder));
  }
  Supervisor(request, listener, store, campaign, signals, std::move(retries)).run();
  return {results_of(campaign, request.folder), campaign.shards.front().first_seed,
          signals.caught()};
}

}  // namespace derail::campaign
