// The legend explains only what this run has.

import { byId } from "../shared/dom.js";

/** @import {Run, Step} from "./run.js" */

/** @param {Run} run */
export function trimLegend({ steps, cuts }) {
  /** @type {Record<string, (step: Step) => boolean>} */
  const signs = {
    message: ({ kind }) => kind === "send",
    late: ({ kind, fault, cause }) => kind === "deliver" && fault && cause?.kind !== "duplicate",
    duplicate: ({ kind }) => kind === "duplicate",
    lost: ({ kind }) => kind === "loss",
    call: ({ kind }) => kind === "call",
    down: ({ kind }) => kind === "crash",
    paused: ({ kind }) => kind === "pause",
    partition: ({ kind, place }) => kind === "cut" && !cuts[place].clog,
    clog: ({ kind, place }) => kind === "cut" && cuts[place].clog,
    decision: ({ decisions }) => decisions.length > 0,
    cited: ({ cited }) => cited.length > 0,
    landmark: ({ landmark }) => landmark,
  };
  for (const item of byId("legend").querySelectorAll("li")) {
    if (!steps.some(signs[item.dataset.sign ?? ""])) item.remove();
  }
}
