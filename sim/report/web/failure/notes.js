// The tabs beside the steps: the story, the case, and what a process printed before it died.

import { button, byId, html } from "../shared/dom.js";
import { foldedList, rove, setTabStop, stepLink, tag } from "./parts.js";

/** @import {Choose} from "./parts.js" */
/** @import {Run} from "./run.js" */

const MOST_DECISIONS = 30;

/** @param {Run} run */
export function tabsOf({ story, caseText, output }) {
  /** @type {[id: string, label: string][]} */
  const tabs = [];
  if (story.length > 0) tabs.push(["story", "Story"]);
  if (caseText) tabs.push(["case", "Case"]);
  if (output) tabs.push(["output", "Output"]);
  tabs.push(["keys", "Keys"]);
  return tabs;
}

/**
 * @param {Run} run
 * @param {Choose} choose
 */
function fillStory(run, choose) {
  for (const { place, when, stepless, tone, actor, text, aside, cited, decided } of run.story) {
    const { number } = run.steps[place];
    const what = html(
      "span",
      {},
      html("b", {}, actor),
      ` ${text} `,
      decided ? tag("decided", aside) : aside && html("span", "halted", `(${aside})`),
      cited && tag("cited", cited),
    );
    const line = button(
      { class: tone, "data-step": number },
      () => choose(number),
      html("span", "step", !stepless && `${number}`),
      html("span", "when", when),
      what,
    );
    byId("story").append(html("li", {}, line));
  }
  rove(byId("story"), ["ArrowUp", "ArrowDown"], (line) =>
    choose(Number(line.dataset.step), "move"),
  );
}

/**
 * @param {Run} run
 * @param {Choose} choose
 */
function fillCase(run, choose) {
  const decisions = foldedList(run.decisions, MOST_DECISIONS, ({ place, line, words, own }) =>
    html(
      "div",
      "decision",
      html("code", {}, line),
      own ? stepLink(run, run.steps[place].number, choose) : html("p", "halted", words),
    ),
  );
  const href = URL.createObjectURL(new Blob([run.caseText], { type: "application/toml" }));
  const save = html("a", { href, download: "case.toml" }, "Save it");
  byId("case").append(
    ...(decisions ? [html("h2", {}, "Where each decision took effect"), decisions] : []),
    html("h2", {}, "The case file ", save),
    html("pre", {}, run.caseText),
  );
}

/**
 * @param {Run} run
 * @param {Choose} choose
 */
export function fillNotes(run, choose) {
  fillStory(run, choose);
  fillCase(run, choose);
  byId("output").textContent = run.output;
}

/**
 * Marks the lines of the chosen step, or else the gap in which it falls, and scrolls there.
 * @param {Run} run
 * @param {number} number
 */
export function followInStory(run, number) {
  const story = byId("story");
  const lines = [...story.querySelectorAll("button")];
  const numbers = run.story.map((one) => run.steps[one.place].number - (one.stepless ? 0.5 : 0));
  const next = numbers.findIndex((other) => other >= number);
  lines.forEach((line, i) => {
    line.setAttribute("aria-current", `${numbers[i] === number}`);
    line.classList.toggle("after-chosen", i === next && numbers[i] !== number);
  });
  const line = lines.find((one) => one.matches(":focus[aria-current=true]")) ?? lines.at(next);
  if (!line) return;
  setTabStop(story, line);
  // scrollIntoView would move the window too. A line's height is left on each side.
  const [inner, outer] = [line.getBoundingClientRect(), story.getBoundingClientRect()];
  const [over, under] = [inner.top - 24 - outer.top, inner.bottom + 24 - outer.bottom];
  story.scrollTop += Math.min(over, Math.max(under, 0));
}
