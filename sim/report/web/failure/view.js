// Which steps and lanes are shown, and where.

import { matcherOf } from "./search.js";

/** @import {Run, Step} from "./run.js" */

/** @typedef {keyof typeof SCOPES} Scope */
/** @typedef {{scope: Scope, text: string, nodes: string[]}} Filter */
/** @typedef {ReturnType<typeof viewOf>} View */

/** @satisfies {Record<string, {label: string, has: (step: Step) => boolean}>} */
export const SCOPES = {
  all: { label: "All steps", has: () => true },
  slice: { label: "Causal slice", has: (step) => step.inSlice },
  story: { label: "Story", has: (step) => step.inStory },
  causes: { label: "Causes", has: (step) => step.inChain },
};

/**
 * @param {Run} run
 * @param {Filter} filter
 * @param {Step} [guest] It is shown although the filter hides it.
 */
export function viewOf(run, filter, guest) {
  const { scope, text, nodes } = filter;
  const pressed = new Set(run.lanes.filter(({ name }) => nodes.includes(name)).map(({ id }) => id));
  const hasText = matcherOf(run, text);
  /** @param {Step} step */
  const matches = (step) =>
    (pressed.size === 0 || step.lane < 0 || pressed.has(step.lane) || pressed.has(step.peer)) &&
    hasText(step);
  /** @param {Step} step */
  const passes = (step) => SCOPES[scope].has(step) && matches(step);

  /** @type {Step[]} */
  const rows = [];
  // A hidden step lies halfway between the rows around it.
  const rowAt = run.steps.map((step) =>
    step === guest || passes(step) ? rows.push(step) - 1 : rows.length - 0.5,
  );
  const used = new Set(pressed);
  for (const step of rows) used.add(step.lane).add(step.peer);
  const isWhole = scope === "all" && !text.trim();
  const lanes = isWhole ? run.lanes : run.lanes.filter(({ id }) => used.has(id));
  return {
    filter,
    guest,
    pressed,
    rows,
    lanes,
    columns: new Map(lanes.map(({ id }, column) => [id, column])),
    /** Whether a step passes the text and the nodes of the filter, in any scope. */
    matches,
    passes,
    /** @param {Step} step */
    rowOf: (step) => rowAt[step.place],
    /** @param {Step} step */
    shows: (step) => Number.isInteger(rowAt[step.place]),
  };
}
