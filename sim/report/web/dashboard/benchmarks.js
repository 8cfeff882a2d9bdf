// Timings with their spread, ratios to peers, and regressions.

import { breakable, button, byId, html, svg } from "../shared/dom.js";
import { duration, rough } from "../shared/format.js";
import { chartOf, seriesColour } from "./charts.js";
import { data, dateOf } from "./data.js";
import { badge, chartCard, dateline, fillSection, percent, tableOf } from "./parts.js";

/** @import {Child} from "../shared/dom.js" */
/** @import {Plot} from "./charts.js" */
/** @import {Benchmark} from "./data.js" */

const SPARK = { width: 120, height: 22, points: 60 };

/** @param {Benchmark} benchmark */
const latestOf = ({ points }) => points[points.length - 1];

/** @param {string} name */
const peerName = (name) => (name === "ns3" ? "ns-3" : name);

/**
 * Without the part that only says which clock timed it.
 * @param {Benchmark} benchmark
 */
const nameOf = ({ name }) => name.replace(/\/manual_time$/, "");

/** @param {Benchmark} benchmark */
const memoryOf = ({ peakBytes }) => (peakBytes === null ? null : `${rough(peakBytes / 1e6)} MB`);

/** @param {number} ratio */
const times = (ratio) => `${rough(ratio)}×`;

/**
 * Leaves a cell empty rather than let an old figure pass for a current one.
 * @param {(benchmark: Benchmark) => Child} cell
 * @returns {(benchmark: Benchmark) => Child}
 */
const ifCurrent = (cell) => (benchmark) => benchmark.current && cell(benchmark);

/** @param {Benchmark} benchmark */
function timeOf(benchmark) {
  const [run, median] = latestOf(benchmark);
  if (!benchmark.current) {
    return html("span", "halted", `was ${duration(median)} on ${dateOf(data.benchmarkRuns[run])}`);
  }
  const unit = html("small", "halted", benchmark.perItem ? " / item" : " / iteration");
  return html("span", {}, duration(median), unit);
}

/** @param {Benchmark} benchmark */
function spreadOf(benchmark) {
  const [, median, deviation] = latestOf(benchmark);
  const [low, high] = benchmark.extremes;
  const title = `${duration(low)} to ${duration(high)}`;
  return high > low && html("span", { title }, `±${percent(deviation / median)}`);
}

/** @param {Benchmark} benchmark */
function changeOf(benchmark) {
  if (!benchmark.current) return badge("neutral", "Not timed");
  const [, , , slower, noise] = latestOf(benchmark);
  if (slower === null) return null;
  const speed = 1 / (1 + slower);
  let change = html("span", "halted", `${slower < 0 ? "−" : "+"}${percent(slower)} time`);
  if (benchmark.regressed) change = badge("bad", `Regression: ${percent(slower)} slower`);
  if (speed > 1 + noise && !benchmark.isPeer) change = badge("good", `${times(speed)} as fast`);
  change.title = `Against the runs before it, whose noise is ${percent(noise)}`;
  return change;
}

/**
 * Its ratio to each peer that was timed beside its latest timing.
 * @param {Benchmark} benchmark
 */
const currentRatios = (benchmark) =>
  benchmark.peers.flatMap(({ name, ratios }) => {
    const [run, ratio] = ratios[ratios.length - 1];
    return benchmark.current && run === latestOf(benchmark)[0] ? { name, ratio } : [];
  });

/** @param {Benchmark} benchmark */
const ratiosOf = (benchmark) =>
  currentRatios(benchmark)
    .map(({ name, ratio }) => `${times(ratio)} ${peerName(name)}`)
    .join(", ");

/** @param {Benchmark} benchmark */
function sparkline({ points, regressed }) {
  const medians = points.slice(-SPARK.points).map(([, median]) => median);
  if (medians.length < 2) return null;
  // At least a fifth of the height is kept in view, so that noise looks like noise.
  const [least, most] = [Math.min(...medians), Math.max(...medians)];
  const span = Math.max(most - least, most / 5);
  const corners = medians.map((median, i) => [
    3 + (i / (medians.length - 1)) * (SPARK.width - 6),
    SPARK.height / 2 - ((median - (least + most) / 2) / span) * (SPARK.height - 6),
  ]);
  const [cx, cy] = corners[corners.length - 1];
  return svg(
    "svg",
    { class: regressed ? "spark bad" : "spark", width: SPARK.width, height: SPARK.height },
    svg("polyline", { points: corners.join(" ") }),
    svg("circle", { cx, cy, r: 2.5 }),
  );
}

/**
 * @param {Benchmark} benchmark
 * @returns {Plot}
 */
function historyOf({ points }) {
  const median = {
    label: "Median",
    colour: "accent",
    values: points.map((point) => point[1]),
    band: [-1, 1].map((side) => points.map((point) => Math.max(0, point[1] + side * point[2]))),
    flagged: points.map((point) => point[5]),
  };
  const stamps = points.map(([run]) => data.benchmarkRuns[run]);
  return { stamps, lines: [median], shape: "levels", format: duration };
}

/** @param {string} peer */
function ratioCard(peer) {
  const pairs = data.benchmarks.flatMap(({ name, peers }) =>
    peers
      .filter((one) => one.name === peer)
      .map(({ ratios }) => ({ name, byRun: new Map(ratios) })),
  );
  const runs = [...data.benchmarkRuns.keys()].filter((run) =>
    pairs.some(({ byRun }) => byRun.has(run)),
  );
  const lines = pairs.map(({ name, byRun }, i) => ({
    label: name.replace(/\/derail(?=\/|$)/, ""),
    colour: seriesColour(i),
    values: runs.map((run) => byRun.get(run) ?? null),
  }));
  const latest = data.benchmarks
    .flatMap(currentRatios)
    .flatMap(({ name, ratio }) => (name === peer ? ratio : []));
  const range = new Set([times(Math.min(...latest)), times(Math.max(...latest))]);
  const stamps = runs.map((run) => data.benchmarkRuns[run]);
  const title = `Speed against ${peerName(peer)}`;
  return chartCard(
    title,
    latest.length > 0
      ? [[...range].join(" to "), html("small", {}, "its time over ours")]
      : ["–", html("small", {}, `last compared ${dateOf(stamps[stamps.length - 1])}`)],
    chartOf(title, () => ({ stamps, lines, shape: "ratios", format: times })).nodes,
  );
}

/**
 * A chart of one benchmark, and for each of them a button that chooses it.
 * @param {Benchmark[]} rows
 */
function historyBrowser(rows) {
  let [chosen] = rows;
  const [title, figure] = [html("span"), html("span")];
  const history = chartOf("The chosen benchmark over time", () => {
    title.textContent = nameOf(chosen);
    figure.replaceChildren(timeOf(chosen));
    names.forEach((node, row) => node.setAttribute("aria-pressed", `${row === chosen}`));
    return historyOf(chosen);
  });
  const card = chartCard(title, [figure], history.nodes);
  /** @param {Benchmark} row */
  const choose = (row) => {
    chosen = row;
    history.redraw();
    card.scrollIntoView({ block: "nearest" });
  };
  const names = new Map(
    rows.map((row) => [row, button({}, () => choose(row), breakable(nameOf(row)))]),
  );
  return { card, names };
}

export function showBenchmarks() {
  const latest = data.benchmarkRuns.at(-1);
  if (!latest) return;
  byId("timed").append(dateline(latest));
  const errors = data.benchmarkErrors.map((error) =>
    html("p", "missed warn", `Did not run: ${error}`),
  );
  if (errors.length > 0) fillSection("benchmarks", ...errors);
  if (data.benchmarks.length === 0) return;
  /** @param {Benchmark} one */
  const rank = (one) => (one.regressed ? 0 : !one.current ? 3 : one.isPeer ? 2 : 1);
  const rows = [...data.benchmarks].sort((a, b) => rank(a) - rank(b));

  const browser = rows.some(({ points }) => points.length > 1) ? historyBrowser(rows) : null;
  const peers = new Set(data.benchmarks.flatMap((one) => one.peers.map(({ name }) => name)));
  fillSection(
    "benchmarks",
    html("div", "grid halves", ...[...peers].map(ratioCard), browser && browser.card),
    tableOf(
      [
        ["Benchmark", "name", (row) => browser?.names.get(row) ?? breakable(nameOf(row))],
        ["Change", "answer", changeOf],
        ["Median", "figures", timeOf],
        ["Spread", "figures", ifCurrent(spreadOf)],
        ["Peak memory", "figures", ifCurrent(memoryOf)],
        ["Speed against peer", "figures", ratiosOf],
        ["Trend", "figures extra", sparkline],
      ],
      rows,
    ),
  );
}
