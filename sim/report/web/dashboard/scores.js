// How long each planted bug takes to find.

import { html } from "../shared/dom.js";
import { duration, rough } from "../shared/format.js";
import { chartOf, seriesColour } from "./charts.js";
import { data, sum, titleOf } from "./data.js";
import { badge, chartCard, fillSection, tableOf } from "./parts.js";

/** @import {BugScore, Score} from "./data.js" */

const LEAST_SECONDS = 1e-6;

/** @param {number} value */
const cpuTime = (value) => duration(value * 1e9);

/** @param {Score} score */
const strategyOf = ({ strategy }) => strategy || "default";

/** @param {Score} score */
const logTimes = ({ bugs }) =>
  bugs.flatMap(({ seconds }) =>
    seconds === null ? [] : Math.log10(Math.max(seconds, LEAST_SECONDS)),
  );

/** @param {Score} score */
function geometricMean(score) {
  const logs = logTimes(score);
  return logs.length > 0 ? 10 ** (sum(logs) / logs.length) : null;
}

/** @param {string[]} strategies */
function scoreTrend(strategies) {
  const lines = strategies.map((label, i) => ({
    label,
    colour: seriesColour(i),
    values: data.scores.map((score) => (strategyOf(score) === label ? geometricMean(score) : null)),
  }));
  const latest = lines[0].values.findLast((value) => value !== null);
  const title = "Time to find a bug";
  return chartCard(
    title,
    [latest ? cpuTime(latest) : "–", html("small", {}, `geometric mean, ${strategies[0]}`)],
    chartOf(title, () => ({ stamps: data.scores, lines, shape: "levels", format: cpuTime })).nodes,
  );
}

export function showScores() {
  if (data.scores.length === 0) return;
  const latest = new Map(data.scores.map((score) => [strategyOf(score), score]));
  const strategies = [...latest.keys()];
  const logs = [...latest.values()].flatMap(logTimes);
  const [least, most] = [Math.floor(Math.min(...logs)), Math.ceil(Math.max(...logs))];

  /** @type {Map<string, (BugScore & {strategy: string})[]>} */
  const byBug = new Map();
  for (const [strategy, { bugs }] of latest) {
    for (const bug of bugs) {
      const key = JSON.stringify([bug.scenario, bug.name]);
      byBug.set(key, [...(byBug.get(key) ?? []), { ...bug, strategy }]);
    }
  }
  const groups = [...byBug.values()].sort((a, b) => (b[0].seconds ?? 0) - (a[0].seconds ?? 0));
  const firsts = new Set(groups.map(([first]) => first));

  /** @param {BugScore & {strategy: string}} bug */
  const bar = ({ seconds, strategy }) => {
    if (seconds === null) return null;
    const share = (Math.log10(Math.max(seconds, LEAST_SECONDS)) - least) / (most - least || 1);
    const colour = seriesColour(strategies.indexOf(strategy));
    return html("div", { class: "meter", style: `--share: ${share}; --tone: var(--${colour})` });
  };
  /** @param {BugScore} bug */
  const found = (bug) => {
    const text = `${bug.found} of ${bug.trials}`;
    return bug.found < bug.trials ? badge("warn", text) : text;
  };
  const scale =
    logs.length > 0 ? `${cpuTime(10 ** least)} to ${cpuTime(10 ** most)}, log scale` : "";
  const sources = [...latest].map(([strategy, score]) =>
    html("li", "halted", `${strategy}: ${titleOf(score)}`),
  );
  fillSection(
    "scores",
    data.scores.length > latest.size && html("div", "grid halves", scoreTrend(strategies)),
    tableOf(
      [
        ["Bug", "name", (bug) => firsts.has(bug) && bug.name],
        ["Scenario", "halted", (bug) => firsts.has(bug) && bug.scenario],
        ["Strategy", "halted", ({ strategy }) => strategy],
        ["Found", "figures", found],
        ["Decisions", "figures", ({ decisions }) => (decisions === null ? "–" : rough(decisions))],
        ["CPU time", "figures", ({ seconds }) => (seconds === null ? "–" : cpuTime(seconds))],
        [scale, "wide", bar],
      ],
      groups.flat(),
    ),
    html("ul", "tallies", ...sources),
  );
}
