// Which steps and lanes are shown, and where.

/** @import {Run, Step} from "./run.js" */

/** @typedef {"all" | "slice" | "story"} Scope */
/** @typedef {{scope: Scope, text: string, lanes: Set<number>}} Filter */
/** @typedef {ReturnType<typeof viewOf>} View */

/**
 * @param {Run} run
 * @param {Filter} filter
 */
export function viewOf(run, { scope, text, lanes }) {
  const wanted = text.trim().toLowerCase();
  /** @param {Step} step */
  const passes = (step) =>
    (scope === "all" || (scope === "slice" ? step.inSlice : step.inStory)) &&
    (lanes.size === 0 || step.lane < 0 || lanes.has(step.lane) || lanes.has(step.peer)) &&
    (!wanted || `${run.nodeOf(step)} ${step.text}`.toLowerCase().includes(wanted));

  /** @type {Step[]} */
  const rows = [];
  // A hidden step lies halfway between the rows around it.
  const rowAt = run.steps.map((step) => (passes(step) ? rows.push(step) - 1 : rows.length - 0.5));
  const used = new Set(lanes);
  for (const step of rows) used.add(step.lane).add(step.peer);
  const shown = scope === "all" && !wanted ? run.lanes : run.lanes.filter(({ id }) => used.has(id));
  return {
    rows,
    lanes: shown,
    columns: new Map(shown.map(({ id }, column) => [id, column])),
    /** @param {Step} step */
    rowOf: (step) => rowAt[step.place],
    /** @param {Step} step */
    shows: (step) => Number.isInteger(rowAt[step.place]),
  };
}
