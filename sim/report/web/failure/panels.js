// The verdict, the story, the case and the details of one step.

import { button, byId, commandLine, facts, html, switchOf } from "../shared/dom.js";
import { counted, duration, whole } from "../shared/format.js";
import { isArrival, toneOf } from "./run.js";
import { seconds } from "./timeline.js";

/** @import {Run, Step} from "./run.js" */

const MOST_EFFECTS_LISTED = 3;

/** @param {Run} run */
export function showVerdict({ failure, title, command, steps, total, lanes, whyNothingIsProved }) {
  const [tone, heading, law] = failure
    ? ["bad", failure.heading, failure.law]
    : whyNothingIsProved
      ? ["warn", "Proved nothing", whyNothingIsProved]
      : ["good", "Held", "Every law held"];
  document.title = `${law} · ${title}`;
  byId("title").textContent = title;
  const badge = html("span", `badge ${tone}`, heading);
  const findings =
    failure &&
    facts([
      ["Cause", failure.cause],
      ["Expected", failure.expected, "good"],
      ["Actual", failure.actual, "bad"],
      ["Waiting", failure.waits.join("\n")],
      ["Beware", failure.beware],
      ["Backtrace", failure.backtrace.join("\n")],
    ]);
  const extent = [
    counted(total, "step"),
    counted(lanes.filter(({ store }) => !store).length, "node"),
    counted(steps.filter(({ fault }) => fault).length, "fault"),
    `${duration(steps.at(-1)?.time ?? 0)} simulated`,
  ].join(" · ");
  const cut =
    steps.length < total &&
    html("p", "halted", `This page holds the ${whole(steps.length)} latest or most notable steps.`);
  byId("verdict").append(
    html("div", {}, html("h1", {}, badge, html("span", {}, law)), findings),
    html("div", {}, command && commandLine(command), html("p", "halted", extent), cut),
  );
}

/**
 * @param {Run} run
 * @param {(step: Step) => void} choose
 */
export function showNotes(run, choose) {
  const ending = run.violation && {
    place: run.violation.place,
    tone: "bad",
    actor: run.nodeOf(run.violation),
    text: run.violation.text,
    aside: "",
  };
  const lines = [...run.story, ...(ending ? [ending] : [])];
  for (const { place, tone, actor, text, aside } of lines) {
    const step = run.steps[place];
    const when = html("span", "when", duration(step.time));
    const note = aside && html("span", "halted", ` (${aside})`);
    const what = html("span", {}, html("b", {}, actor), ` ${text}`, note);
    const line = button({ class: tone, "data-place": place }, () => choose(step), when, what);
    byId("story").append(html("li", {}, line));
  }
  byId("case").textContent = run.caseText;

  /** @type {[string, string][]} */
  const tabs = [["keys", "Keys"]];
  if (run.caseText) tabs.unshift(["case", "Case"]);
  if (lines.length > 0) tabs.unshift(["story", "Story"]);
  /** @param {string} chosen */
  const open = (chosen) => {
    for (const id of ["story", "case", "keys"]) byId(id).hidden = id !== chosen;
    press(chosen);
  };
  const press = switchOf(byId("tabs"), tabs, open);
  open(tabs[0][0]);
}

/**
 * @param {Run} run
 * @param {Step} step
 * @param {(step: Step) => void} choose
 */
export function showDetails(run, step, choose) {
  /** @param {Step} other */
  const sentence = (other) => `${run.nodeOf(other)} ${other.text}`.trim();
  /** @param {Step} other */
  const link = (other) =>
    button("link", () => choose(other), `${other.number}: ${sentence(other)}`);
  const effects = step.effects.slice(0, MOST_EFFECTS_LISTED).map(link);
  const took = step.cause && isArrival(step) ? step.time - step.cause.time : 0;
  const role = step.inStory ? "in the story" : step.inSlice ? "in the causal slice" : "unrelated";
  byId("details").replaceChildren(
    html(
      "h2",
      {},
      `Step ${step.number}`,
      html("span", `badge ${toneOf(step) || "neutral"}`, step.kind),
      run.failure && step !== run.violation && html("span", "badge neutral", role),
    ),
    html("p", "text", sentence(step)),
    facts([
      ["Time", `${seconds(step)} s${took ? `, ${duration(took)} after it was sent` : ""}`],
      ["Cause", step.cause ? link(step.cause) : null],
      ["Leads to", effects.length > 0 && html("div", {}, ...effects)],
    ]),
    run.command && commandLine(`gdb -ex run --args ${run.command} --break-at ${step.number}`),
  );
  for (const line of byId("story").querySelectorAll("button")) {
    line.setAttribute("aria-current", `${line.dataset.place === String(step.place)}`);
  }
}
