// How long each planted bug takes to find.

import { breakable, html } from "../shared/dom.js";
import { counted, duration, rough } from "../shared/format.js";
import { chartOf, seriesColour } from "./charts.js";
import { data, dateOf, sum } from "./data.js";
import { badge, chartCard, dateline, fillSection, tableOf } from "./parts.js";

/** @import {BugScore, Score} from "./data.js" */

/** @typedef {BugScore & {strategy: string, score: Score}} ScoredBug */

const LEAST_SECONDS = 1e-6;

/** @param {number} value */
const cpuTime = (value) => duration(value * 1e9);

/** @param {number} seconds */
const logTime = (seconds) => Math.log10(Math.max(seconds, LEAST_SECONDS));

/** @param {Score} score */
const strategyOf = ({ strategy }) => strategy || "default";

/**
 * Unless most trials found the bug, its median is only their time limit.
 * @param {BugScore} bug
 */
const wasMissed = ({ found, trials }) => 2 * found <= trials;

/**
 * @param {ScoredBug[]} bugs
 * @param {(bug: ScoredBug) => unknown} keyOf
 */
function groupsOf(bugs, keyOf) {
  /** @type {Map<string, ScoredBug[]>} */
  const groups = new Map();
  for (const bug of bugs) {
    const key = JSON.stringify(keyOf(bug));
    if (!groups.get(key)?.push(bug)) groups.set(key, [bug]);
  }
  return [...groups.values()];
}

/**
 * A score may cover only some bugs. Each of the others counts with its last time before, or else
 * its first, so that the line moves only when a time does.
 * @param {ScoredBug[][]} histories Of the bugs of one strategy.
 * @param {Score} score
 */
function geometricMean(histories, score) {
  const upTo = new Set(data.scores.slice(0, data.scores.indexOf(score) + 1));
  const logs = histories.flatMap((history) => {
    const { seconds } = history.findLast((bug) => upTo.has(bug.score)) ?? history[0];
    return seconds === null ? [] : logTime(seconds);
  });
  return logs.length > 0 ? 10 ** (sum(logs) / logs.length) : null;
}

/**
 * @param {string[]} strategies
 * @param {ScoredBug[][]} histories
 */
function scoreTrend(strategies, histories) {
  const parts = strategies.map((label) => histories.filter(([bug]) => bug.strategy === label));
  const lines = strategies.map((label, i) => ({
    label,
    colour: seriesColour(i),
    values: data.scores.map((score) =>
      strategyOf(score) === label ? geometricMean(parts[i], score) : null,
    ),
  }));
  const mean = lines[0].values.findLast((value) => value !== null);
  const bound = parts[0].some((history) => wasMissed(history[history.length - 1])) ? "over " : "";
  const remark = `geometric mean of ${counted(parts[0].length, "bug")}, ${strategies[0]}`;
  const title = "Time to find a bug";
  return chartCard(
    title,
    [mean ? bound + cpuTime(mean) : "–", html("small", {}, remark)],
    chartOf(title, () => ({ stamps: data.scores, lines, shape: "levels", format: cpuTime })).nodes,
  );
}

/** @param {BugScore} bug */
function timeToFind(bug) {
  if (bug.found === 0) {
    return badge(
      "bad",
      bug.seconds === null ? "Not found" : `Not found in ${cpuTime(bug.seconds)}`,
    );
  }
  return bug.seconds === null ? "–" : `${wasMissed(bug) ? "over " : ""}${cpuTime(bug.seconds)}`;
}

/** @param {BugScore} bug */
function trialsThatFound({ found, trials }) {
  const text = `${found} of ${trials}`;
  return found < trials ? badge("warn", text) : text;
}

export function showScores() {
  const scored = data.scores.flatMap((score) =>
    score.bugs.map((bug) => ({ ...bug, strategy: strategyOf(score), score })),
  );
  if (scored.length === 0) return;
  const histories = groupsOf(scored, ({ strategy, scenario, name }) => [strategy, scenario, name]);
  const bugs = histories.map((history) => history[history.length - 1]);
  const latest = new Map(scored.map(({ strategy, score }) => [strategy, score]));
  const strategies = [...latest.keys()];
  const logs = bugs.flatMap((bug) =>
    bug.seconds === null || wasMissed(bug) ? [] : logTime(bug.seconds),
  );
  const [least, most] = [Math.floor(Math.min(...logs)), Math.ceil(Math.max(...logs))];
  const rows = groupsOf(bugs, ({ scenario, name }) => [scenario, name])
    .sort(
      ([a], [b]) =>
        Number(wasMissed(b)) - Number(wasMissed(a)) || (b.seconds ?? 0) - (a.seconds ?? 0),
    )
    .flat();

  /** @param {ScoredBug} bug */
  const bar = (bug) => {
    if (bug.seconds === null || wasMissed(bug)) return null;
    const share = (logTime(bug.seconds) - least) / (most - least || 1);
    const colour = seriesColour(strategies.indexOf(bug.strategy));
    return html("div", { class: "meter", style: `--share: ${share}; --tone: var(--${colour})` });
  };
  /** @param {ScoredBug} bug */
  const dateIfOlder = ({ score, strategy }) =>
    dateOf(score) !== dateOf(latest.get(strategy) ?? score) && dateOf(score);
  const scale =
    logs.length > 0 ? `${cpuTime(10 ** least)} to ${cpuTime(10 ** most)}, log scale` : "";
  const sources = [...latest].map(([strategy, score]) =>
    html("li", "halted", `${strategy}: `, dateline(score)),
  );
  fillSection(
    "scores",
    scored.length > bugs.length && html("div", "grid halves", scoreTrend(strategies, histories)),
    tableOf(
      [
        ["Bug", "name", ({ name }) => breakable(name)],
        ["CPU time", "answer figures", timeToFind],
        ["Found", "figures", trialsThatFound],
        ["Decisions", "figures", ({ decisions }) => (decisions === null ? "–" : rough(decisions))],
        ["Scenario", "halted", ({ scenario }) => scenario],
        ["Strategy", "halted", ({ strategy }) => strategy],
        ["Last scored", "halted figures", dateIfOlder],
        [scale, "wide extra", bar],
      ],
      rows,
    ),
    html("ul", "tallies", ...sources),
  );
}
