// What the campaigns did, night by night, and scenario by scenario in the latest.

import { breakable, html } from "../shared/dom.js";
import { compact, duration, rough, timeUnitOf, whole } from "../shared/format.js";
import { chartOf, seriesColour } from "./charts.js";
import { data, eventRate, sum } from "./data.js";
import { JUDGEMENTS, badge, chartCard, fillSection, percent, tableOf } from "./parts.js";

/** @import {Line, Plot} from "./charts.js" */
/** @import {Night, Scenario} from "./data.js" */

const MOST_FAULTS_CHARTED = 6;

/**
 * @param {string} label
 * @param {(night: Night) => number} measure
 * @returns {Line}
 */
const lineOf = (label, measure, colour = "accent") => ({
  label,
  colour,
  values: data.nights.map(measure),
});

/** @param {number} ratio Of the latest night to the one before. */
function changeText(ratio) {
  if (!Number.isFinite(ratio)) return "";
  if (ratio >= 2) return `${rough(ratio)}× the night before`;
  return `${ratio < 1 ? "−" : "+"}${percent(ratio - 1)} on the night before`;
}

/**
 * @param {string} title
 * @param {Plot["shape"]} shape
 * @param {(night: Night) => number} measure The headline figure.
 * @param {{lines?: Line[], remark?: string, format?: Plot["format"]}} more The remark is the last
 *   change, unless given.
 */
function trend(title, shape, measure, more = {}) {
  const { lines = [lineOf(title, measure)], remark, format = compact } = more;
  const [latest, before] = data.nights.slice(-2).map(measure).reverse();
  const plot = { stamps: data.nights, lines, shape, format };
  return chartCard(
    title,
    [format(latest), html("small", {}, remark ?? changeText(latest / before))],
    chartOf(`${title}, by night`, () => plot).nodes,
  );
}

// The commonest kinds, and the rest as one.
function faultLines() {
  const kinds = data.faultNames
    .map((name, kind) => lineOf(name, ({ faults }) => faults[kind]))
    .map((line, kind) => ({ line, kind, total: sum(line.values.map(Number)) }))
    .filter(({ total }) => total > 0)
    .sort((a, b) => b.total - a.total);
  const rest = kinds.length > MOST_FAULTS_CHARTED ? kinds.splice(MOST_FAULTS_CHARTED - 1) : [];
  const lines = kinds.map(({ line }, i) => ({ ...line, colour: seriesColour(i) }));
  /** @param {Night} night */
  const others = ({ faults }) => sum(rest.map(({ kind }) => faults[kind]));
  return rest.length > 0 ? [...lines, lineOf("other", others, "line-strong")] : lines;
}

/** @param {Scenario} scenario */
function scenarioName({ name, bug, settings }) {
  const fixed = settings && html("p", "settings halted", settings);
  return html("div", {}, breakable(bug ? `${name} with ${bug}` : name), fixed);
}

/** @param {Scenario} scenario */
function probesOf({ reached, probes, unreached }) {
  const missed = unreached.length > 0 && html("p", "missed warn", `Never: ${unreached.join("; ")}`);
  return html("div", {}, probes > 0 ? `${reached} of ${probes}` : "–", missed);
}

/** @param {Scenario} scenario */
function outcomeOf({ judgement: { kind, reason }, causes, known }) {
  if (kind === "failed") return badge("bad", `${Math.max(causes, 1)} failing`);
  if (kind === "known") return badge("neutral", `${known} known`);
  const [tone, title] = JUDGEMENTS[kind];
  return html("div", {}, badge(tone, title), reason && html("p", `missed ${tone}`, reason));
}

export function showTrends() {
  const night = data.nights.at(-1);
  if (!night) return;
  // The axis steps in round numbers of this.
  const unit = timeUnitOf(night.simulated * 1e9);
  const cards = [
    trend("Runs", "counts", ({ runs }) => runs),
    trend("Events per CPU second", "levels", eventRate),
    trend("Simulated time", "levels", ({ simulated }) => (simulated * 1e9) / unit[0], {
      format: (value) => duration(value * unit[0], unit),
    }),
    trend("Probes reached", "counts", ({ reached }) => reached, {
      remark: `of ${whole(night.probes)}`,
      lines: [
        lineOf("reached", ({ reached }) => reached),
        lineOf("never reached", ({ probes, reached }) => probes - reached, "series-2"),
      ],
    }),
    trend("Faults fired", "counts", ({ faults }) => sum(faults), { lines: faultLines() }),
    trend("Causes of failure", "counts", ({ causes, known }) => causes + known, {
      remark: night.known > 0 ? `${night.known} known` : "",
      lines: [
        lineOf("failing", ({ causes }) => causes, "bad"),
        lineOf("known", ({ known }) => known, "line-strong"),
      ],
    }),
  ];
  fillSection("trends", html("div", "grid", ...cards));

  const faults = data.faultNames.map((name, kind) =>
    html(
      "li",
      night.faults[kind] > 0 ? "" : "halted",
      `${name} `,
      html("b", {}, compact(night.faults[kind])),
    ),
  );
  fillSection(
    "scenarios",
    tableOf(
      [
        ["Scenario", "name", scenarioName],
        ["Outcome", "answer", outcomeOf],
        ["Runs", "figures", ({ runs }) => whole(runs)],
        ["Events / CPU s", "figures", (scenario) => compact(eventRate(scenario))],
        ["Simulated", "figures", ({ simulated }) => duration(simulated * 1e9)],
        ["Faults fired", "figures", (scenario) => compact(sum(scenario.faults))],
        ["Probes reached", "wide", probesOf],
      ],
      data.scenarios,
    ),
    html("ul", "tallies", html("li", "halted", "Faults fired:"), ...faults),
  );
}
