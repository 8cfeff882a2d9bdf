// What dashboard.cpp wrote, and how its points in time are named.

import { pageData } from "../shared/dom.js";

/**
 * @typedef {object} Stamp
 * @property {number | null} time In seconds since 1970.
 * @property {string} commit
 * @property {string} label
 */

/**
 * @typedef {object} Figures
 * @property {number} runs
 * @property {number} events
 * @property {number} cpu In seconds.
 * @property {number} simulated In seconds.
 * @property {number[]} faults In the order of `faultNames`.
 * @property {number} probes
 * @property {number} reached
 * @property {number} causes Of failure, without the known ones.
 * @property {number} known
 */

/**
 * What a campaign stored. The page shows it, and works out none of its own.
 * @typedef {object} Judgement
 * @property {"held" | "known" | "proved_nothing" | "incomplete" | "unreached" | "failed"} kind
 * @property {string} reason Empty if it passes.
 */

/** @typedef {Stamp & Figures} Night */
/**
 * @typedef {Figures & {name: string, bug: string, settings: string, unreached: string[],
 *   judgement: Judgement}} Scenario
 */

/**
 * @typedef {object} Failure Its details are those of the last night that saw it.
 * @property {"new" | "still" | "known" | "unchecked" | "gone" | "old"} status
 * @property {string} scenario
 * @property {string} bug
 * @property {string} settings
 * @property {string} law
 * @property {string} cause
 * @property {string} expected
 * @property {string} actual
 * @property {number} count
 * @property {number} runs
 * @property {number} decisions
 * @property {string} replay
 * @property {string | null} page A path from this page.
 * @property {string | null} caseFile
 * @property {string | null} knownUntil
 * @property {boolean} failsWithoutBug
 * @property {boolean} missed The latest night did not see it, but is of a build that has it.
 * @property {number} since The night in which it first came, or last came back.
 * @property {number[]} nights In which it was seen.
 */

/**
 * Times are in nanoseconds, and `slower` and `noise` are shares.
 * @typedef {[run: number, median: number, deviation: number, slower: number | null,
 *   noise: number, regression: boolean]} Timing
 */

/**
 * @typedef {object} Benchmark
 * @property {string} name
 * @property {boolean} perItem
 * @property {[fastest: number, slowest: number]} extremes Of its latest timing.
 * @property {number | null} peakBytes Of its latest timing.
 * @property {boolean} isPeer
 * @property {boolean} current
 * @property {boolean} regressed
 * @property {Timing[]} points
 * @property {{name: string, ratios: [run: number, ratio: number][]}[]} peers
 */

/**
 * @typedef {object} BugScore
 * @property {string} name
 * @property {string} scenario
 * @property {number} found
 * @property {number} trials
 * @property {number | null} seconds The median, in which a trial that missed it counts its limit.
 * @property {number | null} decisions
 */

/** @typedef {Stamp & {strategy: string, bugs: BugScore[]}} Score */

/**
 * @type {{nights: Night[], scenarios: Scenario[], failures: Failure[], faultNames: string[],
 *   benchmarkRuns: Stamp[], benchmarkErrors: string[], benchmarks: Benchmark[], scores: Score[],
 *   judgement: Judgement | null}}
 */
export const data = pageData();

const SHORT_COMMIT = 9;
const LONGEST_TICK = 16;
const dayFormat = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  timeZone: "UTC",
});

/** @param {number} time */
const isoText = (time) => new Date(time * 1000).toISOString();

/** @param {Stamp} stamp */
export const dateOf = ({ time, label }) => (time === null ? label : isoText(time).slice(0, 10));

/** @param {Stamp} stamp */
export function titleOf({ time, commit, label }) {
  const when = time === null ? "" : isoText(time).slice(0, 16).replace("T", " ");
  const short = commit.replace(/^[0-9a-f]{20,}/, (hash) => hash.slice(0, SHORT_COMMIT));
  return [when, short, label].filter(Boolean).join(" · ");
}

/**
 * Labels for an axis: days. If all are on one day, their own labels or else their times.
 * @param {Stamp[]} stamps
 */
export function ticksOf(stamps) {
  const oneDay = stamps.length > 1 && stamps.every((one) => dateOf(one) === dateOf(stamps[0]));
  const named = oneDay && new Set(stamps.map(({ label }) => label)).size === stamps.length;
  return stamps.map(({ time, label }) => {
    if (time === null || named) return label.slice(0, LONGEST_TICK);
    return oneDay ? isoText(time).slice(11, 16) : dayFormat.format(time * 1000);
  });
}

/**
 * Whether the latest night saw it, or is of a build that has it.
 * @param {Failure} failure
 */
export const isPresent = ({ missed, nights }) => missed || nights.at(-1) === data.nights.length - 1;

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {Figures} figures */
export const eventRate = ({ events, cpu }) => (cpu > 0 ? events / cpu : 0);
