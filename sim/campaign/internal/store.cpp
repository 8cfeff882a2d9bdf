#include <derail/sim/campaign/internal/store.hpp>
#include <derail/sim/engine/input_error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace derail::campaign {
namespace {

constexpr std::string_view file_name = "results.sqlite";
constexpr std::uint64_t application_id = 0x6472616c;  // "dral"
constexpr std::uint64_t format_version = 4;

// A new store is made in version 1 and then migrated, so that every store has one shape.
constexpr std::string_view version_1 = R"(
CREATE TABLE campaigns(number INTEGER PRIMARY KEY, save_order INTEGER, label TEXT,
  commit_name TEXT, merged INTEGER);
CREATE TABLE shards(shard INTEGER PRIMARY KEY, campaign REFERENCES campaigns ON DELETE CASCADE,
  id TEXT, request TEXT, share_index INTEGER, share_count INTEGER, build TEXT, strategy TEXT,
  program TEXT, first_seed INTEGER, started INTEGER, elapsed_seconds REAL, finished INTEGER);
CREATE INDEX shards_of_campaign ON shards(campaign);
CREATE TABLE targets(target INTEGER PRIMARY KEY, shard REFERENCES shards ON DELETE CASCADE,
  fingerprint TEXT, name TEXT, scenario TEXT, bug TEXT, runs INTEGER, events INTEGER,
  digest INTEGER, cpu_seconds REAL, simulated_seconds REAL);
CREATE INDEX targets_of_shard ON targets(shard);
CREATE TABLE seeds(target REFERENCES targets ON DELETE CASCADE, first INTEGER, last INTEGER,
  PRIMARY KEY(target, first)) WITHOUT ROWID;
CREATE TABLE faults(target REFERENCES targets ON DELETE CASCADE, name TEXT, fired INTEGER,
  PRIMARY KEY(target, name)) WITHOUT ROWID;
CREATE TABLE probes(target REFERENCES targets ON DELETE CASCADE, place INTEGER, name TEXT,
  runs INTEGER, PRIMARY KEY(target, place)) WITHOUT ROWID;
CREATE TABLE causes(target REFERENCES targets ON DELETE CASCADE, law TEXT, label TEXT,
  count INTEGER, seed INTEGER, expected TEXT, actual TEXT, decisions INTEGER, case_path TEXT,
  page_path TEXT, seed_command TEXT, story TEXT, known_until TEXT);
CREATE INDEX causes_of_target ON causes(target);
)";

// Version 1 kept no evidence, so its runs are taken to have been active, as they were then.
// In `verdicts`, place 0 is the whole campaign, and its scenarios follow.
constexpr std::string_view to_version_2 = R"(
ALTER TABLE campaigns ADD fail_unreached INTEGER DEFAULT 0;
ALTER TABLE shards ADD only_failures INTEGER DEFAULT 0;
ALTER TABLE targets ADD active_runs INTEGER;
ALTER TABLE targets ADD operations_awaited INTEGER DEFAULT 0;
ALTER TABLE targets ADD operations_completed INTEGER DEFAULT 0;
ALTER TABLE causes ADD fails_without_bug INTEGER DEFAULT 0;
UPDATE targets SET active_runs = runs;
CREATE TABLE verdicts(campaign REFERENCES campaigns ON DELETE CASCADE, place INTEGER,
  scenario TEXT, verdict TEXT, reason TEXT, PRIMARY KEY(campaign, place)) WITHOUT ROWID;
)";

constexpr std::string_view to_version_3 = R"(
ALTER TABLE targets ADD inconclusive_runs INTEGER DEFAULT 0;
CREATE TABLE missing_calls(target REFERENCES targets ON DELETE CASCADE, name TEXT, runs INTEGER,
  PRIMARY KEY(target, name)) WITHOUT ROWID;
)";

constexpr std::string_view to_version_4 = R"(
ALTER TABLE targets ADD settings TEXT;
PRAGMA user_version = 4;
)";

[[noreturn]] void refuse_empty(const std::string& folder) {
  throw InputError(fmt::format("{} holds no campaign: `run --out` or `merge --out` puts one in {}",
                               folder, path_in(folder, file_name)));
}

// A campaign that is killed while it saves leaves the draft of the new file behind.
void remove_drafts(const std::string& folder) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(file_name) && name.ends_with(".tmp")) std::filesystem::remove(entry);
  }
}

Cause read_cause(Row row) {
  Cause cause{.law = row.text(),
              .label = row.text(),
              .count = row.number(),
              .seed = row.number(),
              .expected = row.text(),
              .actual = row.text(),
              .decisions = row.number(),
              .case_path = row.text(),
              .page_path = row.text(),
              .replay = row.text(),
              .story = row.text(),
              .known_until = row.text(),
              .fails_without_bug = row.number() != 0};
  if (cause.known_until->empty()) cause.known_until.reset();
  return cause;
}

}  // namespace

Store::Store(const std::string& folder, Access access)
    : lock_(access == Access::write ? std::make_optional<FolderLock>(folder) : std::nullopt),
      database_(path_in(folder, file_name)) {
  database_.execute("PRAGMA foreign_keys = ON");
  check_format(folder, access);
  if (lock_) remove_drafts(folder);
}

void Store::check_format(const std::string& folder, Access access) {
  const auto number_from = [&](const char* sql) {
    std::uint64_t value = 0;
    database_.query(sql, [&](Row row) { value = row.number(); });
    return value;
  };
  const std::string path = path_in(folder, file_name);
  const std::uint64_t version = number_from("PRAGMA user_version");
  if (version > format_version) {
    throw InputError(fmt::format(
        "{} is from a newer derail: its format is version {}, and this one reads version {}", path,
        version, format_version));
  }
  if (number_from("SELECT count(*) FROM sqlite_schema") == 0) {
    if (access == Access::read) refuse_empty(folder);
    database_.execute_all(fmt::format("{} PRAGMA application_id = {};", version_1, application_id));
  } else if (number_from("PRAGMA application_id") != application_id) {
    throw InputError(fmt::format("{} is another program's database", path));
  }
  if (access == Access::read && number_from("SELECT count(*) FROM campaigns") == 0) {
    refuse_empty(folder);
  }
  if (version == format_version) return;
  if (version < 2) database_.execute_all(std::string(to_version_2));
  if (version < 3) database_.execute_all(std::string(to_version_3));
  database_.execute_all(std::string(to_version_4));
  if (version >= 2) return;
  for (CampaignRecord& campaign : load_all()) keep_judgement(campaign);
}

void Store::keep_judgement(CampaignRecord& campaign) {
  Results results = results_of(campaign, "");
  judge(results);
  int place = 0;
  const auto keep = [&](std::string_view scenario, const Judgement& judgement) {
    database_.execute("INSERT INTO verdicts VALUES(?, ?, ?, ?, ?)", campaign.number, place++,
                      scenario, judgement.name(), judgement.reason);
    return judgement;
  };
  campaign.judgement = keep("", results.judgement);
  campaign.scenario_judgements.clear();
  for (const ScenarioResults& scenario : results.scenarios) {
    campaign.scenario_judgements.push_back(keep(scenario.name, scenario.judgement));
  }
}

std::vector<CampaignRecord> Store::load_all() {
  std::vector<CampaignRecord> all;
  database_.query("SELECT number FROM campaigns ORDER BY save_order",
                  [&](Row row) { all.push_back(load(static_cast<std::int64_t>(row.number()))); });
  return all;
}

CampaignRecord Store::load(std::int64_t number) {
  CampaignRecord campaign;
  database_.query(
      "SELECT label, commit_name, merged, fail_unreached FROM campaigns WHERE number = ?",
      [&](Row row) {
        campaign = {number, row.text(), row.text(), row.number() != 0, {}, row.number() != 0};
      },
      number);
  const auto damaged = [&] {
    return InputError(fmt::format("campaign {} of {} is damaged", number, file_name));
  };
  const auto read_shard = [&](Row row) {
    const std::uint64_t key = row.number();
    ShardRecord shard{.id = row.text(),
                      .request = row.text(),
                      .share = {row.number(), row.number()},
                      .build = row.text(),
                      .strategy = row.text(),
                      .program = row.text(),
                      .first_seed = row.number(),
                      .started = std::chrono::sys_seconds(std::chrono::seconds(row.number())),
                      .elapsed = Seconds(row.real()),
                      .finished = row.number() != 0,
                      .only_failures = row.number() != 0};
    if (!shard.share.is_valid()) throw damaged();
    database_.query(
        "SELECT target, fingerprint, name, scenario, bug, runs, events, digest, cpu_seconds, "
        "simulated_seconds, active_runs, operations_awaited, operations_completed, "
        "inconclusive_runs, settings "
        "FROM targets WHERE shard = ? ORDER BY target",
        [&](Row target) { shard.targets.push_back(load_target(target, shard.share)); }, key);
    campaign.shards.push_back(std::move(shard));
  };
  database_.query(
      "SELECT shard, id, request, share_index, share_count, build, strategy, program, first_seed, "
      "started, elapsed_seconds, finished, only_failures FROM shards "
      "WHERE campaign = ? ORDER BY shard",
      read_shard, number);
  if (campaign.shards.empty()) throw damaged();
  const auto read_verdict = [&](Row row) {
    Judgement& judgement =
        row.number() == 0 ? campaign.judgement : campaign.scenario_judgements.emplace_back();
    const auto* const name = std::ranges::find(Judgement::names, row.text());
    if (name == Judgement::names.end()) throw damaged();
    judgement = {static_cast<Judgement::Kind>(name - Judgement::names.begin()), row.text()};
  };
  database_.query("SELECT place, verdict, reason FROM verdicts WHERE campaign = ? ORDER BY place",
                  read_verdict, number);
  return campaign;
}

TargetRecord Store::load_target(Row row, Share share) {
  const std::uint64_t key = row.number();
  TargetRecord target{.fingerprint = row.text(),
                      .results = {.name = row.text(),
                                  .scenario = row.text(),
                                  .bug = row.text(),
                                  .totals = {.runs = row.number(),
                                             .events = row.number(),
                                             .digest = row.number(),
                                             .cpu = Seconds(row.real()),
                                             .simulated = Seconds(row.real()),
                                             .active_runs = row.number(),
                                             .operations_awaited = row.number(),
                                             .operations_completed = row.number(),
                                             .inconclusive_runs = row.number()},
                                  .settings = row.text_or_null()}};
  ScenarioResults& results = target.results;
  database_.query(
      "SELECT first, last FROM seeds WHERE target = ?",
      [&](Row seeds) {
        target.done.add({share.position_of(seeds.number()), share.position_of(seeds.number()) + 1});
      },
      key);
  database_.query(
      "SELECT name, fired FROM faults WHERE target = ?",
      [&](Row fault) {
        const auto* const info = std::ranges::find(all_faults, fault.text(), &FaultInfo::name);
        if (info != all_faults.end()) results.totals.faults[info->fault] = fault.number();
      },
      key);
  database_.query(
      "SELECT name, runs FROM probes WHERE target = ? ORDER BY place",
      [&](Row probe) { results.probes.push_back({probe.text(), probe.number()}); }, key);
  database_.query(
      "SELECT name, runs FROM missing_calls WHERE target = ? ORDER BY name",
      [&](Row call) { results.missing_calls.push_back({call.text(), call.number()}); }, key);
  database_.query(
      "SELECT law, label, count, seed, expected, actual, decisions, case_path, page_path, "
      "seed_command, story, known_until, fails_without_bug FROM causes "
      "WHERE target = ? ORDER BY rowid",
      [&](Row cause) { results.causes.push_back(read_cause(cause)); }, key);
  return target;
}

std::int64_t Store::next_number() {
  std::int64_t highest = 0;
  database_.query("SELECT max(number) FROM campaigns",
                  [&](Row row) { highest = static_cast<std::int64_t>(row.number()); });
  return highest + 1;
}

void Store::save(CampaignRecord& campaign, std::span<const std::int64_t> obsolete) {
  const auto erase = [&](std::int64_t number) {
    database_.execute("DELETE FROM campaigns WHERE number = ?", number);
  };
  erase(campaign.number);
  std::ranges::for_each(obsolete, erase);
  database_.execute(
      "INSERT INTO campaigns SELECT ?, ifnull(max(save_order), 0) + 1, ?, ?, ?, ? FROM campaigns",
      campaign.number, campaign.label, campaign.commit, campaign.merged, campaign.fail_unreached);
  for (const ShardRecord& shard : campaign.shards) {
    const std::int64_t key = database_.execute(
        "INSERT INTO shards VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", campaign.number,
        shard.id, shard.request, shard.share.index, shard.share.count, shard.build, shard.strategy,
        shard.program, shard.first_seed, shard.started.time_since_epoch().count(),
        shard.elapsed.count(), shard.finished, shard.only_failures);
    for (const TargetRecord& target : shard.targets) save_target(key, shard.share, target);
  }
  keep_judgement(campaign);
  database_.save();
}

void Store::save_target(std::int64_t shard, Share share, const TargetRecord& target) {
  const ScenarioResults& results = target.results;
  const Totals& totals = results.totals;
  const std::int64_t key = database_.execute(
      "INSERT INTO targets VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", shard,
      target.fingerprint, results.name, results.scenario, results.bug, totals.runs, totals.events,
      totals.digest, totals.cpu.count(), totals.simulated.count(), totals.active_runs,
      totals.operations_awaited, totals.operations_completed, totals.inconclusive_runs,
      results.settings);
  for (const Span& span : target.done.spans()) {
    database_.execute("INSERT INTO seeds VALUES(?, ?, ?)", key, share.seed_at(span.begin),
                      share.seed_at(span.end - 1));
  }
  for (const FaultInfo& info : all_faults) {
    database_.execute("INSERT INTO faults VALUES(?, ?, ?)", key, info.name,
                      totals.faults[info.fault]);
  }
  int place = 0;
  for (const ProbeCount& probe : results.probes) {
    database_.execute("INSERT INTO probes VALUES(?, ?, ?, ?)", key, place++, probe.name,
                      probe.runs);
  }
  for (const ProbeCount& call : results.missing_calls) {
    database_.execute("INSERT INTO missing_calls VALUES(?, ?, ?)", key, call.name, call.runs);
  }
  for (const Cause& cause : results.causes) {
    database_.execute("INSERT INTO causes VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", key,
                      cause.law, cause.label, cause.count, cause.seed, cause.expected, cause.actual,
                      cause.decisions, cause.case_path, cause.page_path, cause.replay, cause.story,
                      cause.known_until.value_or(""), cause.fails_without_bug);
  }
}

}  // namespace derail::campaign
