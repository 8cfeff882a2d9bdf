// The data of the dashboard. web/dashboard/data.js describes it.

#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/internal/benchmark_series.hpp>
#include <derail/sim/report/internal/dashboard.hpp>
#include <derail/sim/report/internal/nights.hpp>
#include <derail/sim/report/internal/page.hpp>
#include <derail/sim/report/internal/wording.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>

namespace derail {
namespace {

namespace fs = std::filesystem;
using detail::FailureHistory;
using detail::Night;
using Json = nlohmann::json;
using Status = FailureHistory::Status;

constexpr std::size_t longest_value = 2000;

// Four digits are all that a chart can show, and a quarter of the bytes.
double rounded(double value) {
  if (std::fpclassify(value) != FP_NORMAL) return 0;
  const double places = 3 - std::floor(std::log10(std::abs(value)));
  const double scale = std::pow(10, std::abs(places));
  return places < 0 ? std::round(value / scale) * scale : std::round(value * scale) / scale;
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json to_json(const Provenance& from) {
  return {{"time", from.time ? Json(from.time->time_since_epoch().count()) : Json()},
          {"commit", from.commit},
          {"label", from.time ? "" : fs::path(from.file).filename().string()}};
}

Json figures_of(std::span<const campaign::ScenarioResults> scenarios) {
  campaign::Totals totals;
  std::size_t probes = 0, reached = 0, causes = 0, known = 0;
  for (const campaign::ScenarioResults& scenario : scenarios) {
    totals += scenario.totals;
    probes += scenario.probes.size();
    for (const campaign::ProbeCount& probe : scenario.probes) reached += probe.runs > 0 ? 1 : 0;
    for (const campaign::Cause& cause : scenario.causes) ++(cause.known_until ? known : causes);
  }
  return {{"runs", totals.runs},
          {"events", totals.events},
          {"cpu", totals.cpu.count()},
          {"simulated", totals.simulated.count()},
          {"faults", totals.faults.values},
          {"probes", probes},
          {"reached", reached},
          {"causes", causes},
          {"known", known}};
}

Json to_json(const campaign::Judgement& judgement) {
  return {{"kind", judgement.name()}, {"reason", judgement.reason}};
}

Json to_json(const Untimed& untimed) { return untimed.name + ": " + untimed.why; }

Json to_json(const Night& night) {
  Json json = figures_of(night.scenarios);
  json["time"] = night.first().started.time_since_epoch().count();
  json["commit"] = night.first().commit;
  json["label"] = night.first().label;
  return json;
}

Json to_json(const campaign::ScenarioResults& scenario) {
  Json json = figures_of({&scenario, 1});
  json["name"] = scenario.name;
  json["bug"] = scenario.bug;
  json["settings"] = scenario.settings.value_or("");
  json["judgement"] = to_json(scenario.judgement);
  Json& unreached = json["unreached"] = Json::array();
  for (const campaign::ProbeCount& probe : scenario.probes) {
    if (probe.runs == 0) unreached.push_back(probe.name);
  }
  return json;
}

Json to_json(const FailureHistory& failure, detail::Attachments& attachments) {
  constexpr std::array statuses{"new", "still", "known", "unchecked", "gone", "old"};
  const campaign::Cause& cause = *failure.latest;
  const campaign::ScenarioResults& scenario = *failure.scenario;
  const std::string topic = joined(std::array{scenario.name, scenario.bug, cause.law, cause.label});
  return {{"status", statuses[static_cast<std::size_t>(failure.status)]},
          {"scenario", scenario.name},
          {"bug", scenario.bug},
          {"settings", scenario.settings.value_or("")},
          {"law", cause.law},
          {"cause", cause.label},
          {"expected", detail::abridged(cause.expected, longest_value)},
          {"actual", detail::abridged(cause.actual, longest_value)},
          {"count", cause.count},
          {"runs", scenario.totals.runs},
          {"decisions", cause.decisions},
          {"replay", cause.replay},
          {"page", or_null(attachments.link(cause.page_path, topic))},
          {"caseFile", or_null(attachments.link(cause.case_path, topic))},
          {"knownUntil", or_null(cause.known_until)},
          {"failsWithoutBug", cause.fails_without_bug},
          {"missed", failure.missed},
          {"since", failure.since},
          {"nights", failure.nights}};
}

Json to_json(const detail::Series& series) {
  Json points = Json::array();
  for (const auto& [run, timing, change] : series.points) {
    points.push_back({run, rounded(timing->median), rounded(timing->deviation),
                      change ? Json(rounded(change->slower)) : Json(),
                      change ? rounded(change->noise) : 0,
                      !series.is_peer && change && change->is_regression()});
  }
  Json peers = Json::array();
  for (const detail::PeerRatios& peer : series.peers) {
    Json ratios = Json::array();
    for (const auto& [run, ratio] : peer.by_run) ratios.push_back({run, rounded(ratio)});
    peers.push_back({{"name", peer.peer}, {"ratios", std::move(ratios)}});
  }
  const Timing& latest = *series.points.back().timing;
  return {{"name", series.name},
          {"perItem", latest.per_item},
          {"extremes", {rounded(latest.low), rounded(latest.high)}},
          {"peakBytes", or_null(latest.peak_bytes)},
          {"isPeer", series.is_peer},
          {"current", series.current},
          {"regressed", series.regressed()},
          {"points", std::move(points)},
          {"peers", std::move(peers)}};
}

Json to_json(const ScoreRun& score) {
  Json json = to_json(score.from);
  json["strategy"] = score.strategy;
  Json& bugs = json["bugs"] = Json::array();
  for (const BugScore& bug : score.bugs) {
    bugs.push_back({{"name", bug.name},
                    {"scenario", bug.scenario},
                    {"found", bug.found},
                    {"trials", bug.trials},
                    {"seconds", or_null(bug.median_cpu_seconds)},
                    {"decisions", or_null(bug.median_decisions)}});
  }
  return json;
}

template <class Range, class... Context>
Json list_of(const Range& values, Context&... context) {
  Json list = Json::array();
  for (const auto& value : values) list.push_back(to_json(value, context...));
  return list;
}

// By date if every file has one, and otherwise as they were given. A file given twice counts once.
template <class Run>
void put_in_order(std::vector<Run>& runs) {
  const bool dated = std::ranges::all_of(runs, [](auto& run) { return run.from.time.has_value(); });
  std::map<fs::path, bool> seen;
  std::multimap<std::chrono::sys_seconds, Run> in_order;
  for (Run& run : std::exchange(runs, {})) {
    if (std::exchange(seen[fs::absolute(run.from.file).lexically_normal()], true)) continue;
    const auto time = dated ? *run.from.time : std::chrono::sys_seconds();
    in_order.emplace(time, std::move(run));
  }
  for (auto& [time, run] : in_order) runs.push_back(std::move(run));
}

}  // namespace

Dashboard make_dashboard(std::span<const campaign::Results> campaigns, Measurements measurements,
                         detail::Attachments& attachments) {
  put_in_order(measurements.benchmarks);
  put_in_order(measurements.scores);
  const std::vector<Night> nights = detail::nights_of(campaigns);
  const std::vector<FailureHistory> failures = detail::failure_histories(nights);
  const std::vector<detail::Series> series = detail::series_of(measurements.benchmarks);

  const std::vector<Untimed> untimed = detail::untimed_in(measurements.benchmarks, series);
  std::optional<campaign::Judgement> judgement;
  if (!nights.empty()) judgement = detail::latest_judgement(nights, failures);

  Json data{{"judgement", judgement ? to_json(*judgement) : Json()},
            {"nights", list_of(nights)},
            {"scenarios", nights.empty() ? Json::array() : list_of(nights.back().scenarios)},
            {"failures", list_of(failures, attachments)},
            {"faultNames", Json::array()},
            {"benchmarkRuns", Json::array()},
            {"benchmarkErrors", list_of(untimed)},
            {"benchmarks", list_of(series)},
            {"scores", list_of(measurements.scores)}};
  for (const FaultInfo& fault : all_faults) data["faultNames"].push_back(fault.name);
  for (const BenchmarkRun& run : measurements.benchmarks) {
    data["benchmarkRuns"].push_back(to_json(run.from));
  }

  const auto count = [&](Status status) -> std::size_t {
    return std::ranges::count(failures, status, &FailureHistory::status);
  };
  Dashboard dashboard{detail::fill(detail::dashboard_template, data),
                      nights.size(),
                      count(Status::fresh),
                      count(Status::still_there),
                      count(Status::gone),
                      judgement,
                      {},
                      untimed};
  for (const detail::Series& one : series) {
    if (!one.regressed()) continue;
    const detail::Change& change = *one.points.back().change;
    dashboard.regressions.push_back({one.name, change.slower, change.noise});
  }
  return dashboard;
}

}  // namespace derail
