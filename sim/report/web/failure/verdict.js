// What became of the run, and how to get it again.

import { byId, facts, html } from "../shared/dom.js";
import { counted, whole } from "../shared/format.js";
import { operationChart } from "./operations.js";
import { commandOf, foldedList, stepLink } from "./parts.js";

/** @import {Choose} from "./parts.js" */
/** @import {Failure, Run} from "./run.js" */

const MOST_LINES = 12;

/** @param {string[]} lines */
const linesOf = (lines) => foldedList(lines, MOST_LINES, (line) => line);

/**
 * @param {Run} run
 * @param {Failure} failure
 * @param {Choose} choose
 */
function findingsOf(run, failure, choose) {
  const citations = foldedList(run.citations, MOST_LINES, ({ number, words }) =>
    html("div", "citation", html("span", {}, words), stepLink(run, number, choose)),
  );
  return facts([
    ["Cause", failure.cause],
    ["Expected", failure.expected, "good"],
    ["Actual", failure.actual, "bad"],
    ["Try", failure.advice],
    ["Cites", citations],
    ["Waiting", linesOf(failure.waits)],
    ["Backtrace", linesOf(failure.backtrace)],
  ]);
}

/** @param {Run} run */
function extentOf({ total, steps, lanes, faults, decisions, simulated, digest }) {
  if (total === 0) return null;
  const figures = [
    counted(total, "step"),
    counted(lanes.filter(({ store }) => !store).length, "node"),
    counted(faults, "fault"),
    decisions.length > 0 && counted(decisions.length, "decision"),
    `${simulated} simulated`,
    digest && `digest ${digest}`,
    steps.length < total &&
      `This page holds the ${whole(steps.length)} latest or most notable steps`,
  ];
  return html("p", "halted", figures.filter(Boolean).join(" · "));
}

/**
 * @param {Run} run
 * @param {Choose} choose
 */
export function showVerdict(run, choose) {
  const { failure, whyNothingIsProved } = run;
  const [tone, heading, law] = failure
    ? ["bad", failure.heading, failure.law]
    : whyNothingIsProved
      ? ["warn", "Proved nothing", whyNothingIsProved]
      : ["good", "Held", "Every law held"];
  document.title = `${law} · ${run.title}`;
  byId("title").textContent = run.title;
  const remarks = run.remarks && linesOf(run.remarks.trimEnd().split("\n"));
  const parts = [
    html("h1", {}, html("span", `badge ${tone}`, heading), html("span", {}, law)),
    remarks && html("div", `remarks ${tone === "good" ? "neutral" : "warn"}`, remarks),
    failure && findingsOf(run, failure, choose),
    run.beware && html("p", "remarks warn", `Beware: ${run.beware}.`),
    run.operations.length > 0 && operationChart(run, ({ number }) => choose(number)),
    run.command && commandOf(run, run.command),
    extentOf(run),
  ];
  byId("verdict").append(...parts.flatMap((part) => part || []));
}
