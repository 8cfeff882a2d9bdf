// The chosen step: what it is, what led to it and what came of it.

import { byId, facts, html } from "../shared/dom.js";
import { counted, duration } from "../shared/format.js";
import { commandOf, foldedList, seconds, sentenceOf, stepLink } from "./parts.js";
import { decisionsOf, isArrival, toneOf } from "./run.js";

/** @import {Child} from "../shared/dom.js" */
/** @import {Choose} from "./parts.js" */
/** @import {Run, Step} from "./run.js" */

const MOST_EFFECTS = 3;

/**
 * For a step of a program, derail starts gdb itself. For any other it prints how to.
 * @param {Run} run
 * @param {number} number
 */
function debuggerCommand(run, number) {
  const command = `${run.command} --break-at ${number}`;
  const line = commandOf(run, run.hasPrograms ? command : `gdb -ex run --args ${command}`);
  return run.command && html("div", "debug", html("p", "halted", "To stop here in gdb:"), line);
}

/** @param {Step} step */
function roleOf({ inStory, inChain, inSlice }) {
  if (inStory) return "in the story";
  return inChain ? "among the causes" : inSlice ? "in the causal slice" : "unrelated";
}

/**
 * @param {Run} run
 * @param {Step} step
 * @param {(number?: number) => Child} link
 * @returns {Child[]}
 */
function aboutStep(run, step, link) {
  const took = step.cause && isArrival(step) ? step.time - step.cause.time : 0;
  let root = step;
  while (root.cause) root = root.cause;
  const origin = root.causeNumber || root.number;
  const decisions = decisionsOf(step).map(({ line }) => html("p", "fault", line));
  const citations = step === run.ending ? run.citations : [];
  return [
    html(
      "h2",
      {},
      `Step ${step.number}`,
      html("span", `badge ${toneOf(step) || "neutral"}`, step.landmark ? "landmark" : step.kind),
      run.ending && step !== run.ending ? html("span", "badge neutral", roleOf(step)) : null,
    ),
    html("p", "text", sentenceOf(run, step)),
    facts([
      ["Time", `${seconds(step)} s${took ? `, ${duration(took)} after it was sent` : ""}`],
      ["Decision", decisions.length > 0 && html("div", {}, ...decisions)],
      ["Cited as", step.cited.join("\n"), "cited"],
      ["Cause", link(step.causeNumber)],
      ["Depends on", link(step.dependsOn)],
      ["Cites", foldedList(citations, MOST_EFFECTS, ({ number }) => link(number))],
      ["Goes back to", origin !== step.number && origin !== step.causeNumber && link(origin)],
      ["Leads to", foldedList(step.effects, MOST_EFFECTS, ({ number }) => link(number))],
    ]),
    debuggerCommand(run, step.number),
  ];
}

/**
 * @param {Run} run
 * @param {number} number
 * @param {(number?: number) => Child} link
 * @returns {Child[]}
 */
function aboutMissingStep(run, number, link) {
  const isPastTheEnd = number > run.total || number < 1;
  const why = isPastTheEnd
    ? `The run has only ${counted(run.total, "step")}.`
    : "The run is too long for this page to hold it. Replaying with --trace prints every step.";
  return [
    html("h2", {}, `Step ${number}`, html("span", "badge warn", "not on this page")),
    html("p", "why", why),
    facts([
      ["Before it", link(run.steps.findLast((step) => step.number < number)?.number)],
      ["After it", link(run.steps.find((step) => step.number > number)?.number)],
    ]),
    !isPastTheEnd && debuggerCommand(run, number),
  ];
}

/**
 * The focus stays on the link of the same name, so that Enter walks on along the causes.
 * @param {Run} run
 * @param {number} number
 * @param {Choose} choose
 */
export function showDetails(run, number, choose) {
  const panel = byId("details");
  /** @param {Element} node */
  const termOf = (node) => node.closest("dd")?.previousElementSibling?.textContent;
  const { activeElement } = document;
  const hadFocus = activeElement && panel.contains(activeElement);
  const term = hadFocus && termOf(activeElement);

  /** @param {number} [other] */
  const link = (other) => (other ? stepLink(run, other, choose) : null);
  const step = run.byNumber.get(number);
  const parts = step ? aboutStep(run, step, link) : aboutMissingStep(run, number, link);
  panel.replaceChildren(...parts.flatMap((part) => part || []));
  panel.scrollTop = 0;
  if (!hadFocus) return;
  const same = [...panel.querySelectorAll("button")].find((node) => term && termOf(node) === term);
  (same ?? panel).focus();
}
