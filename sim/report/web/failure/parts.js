// Pieces that several panels use.

import { button, commandLine, html } from "../shared/dom.js";

/** @import {Child} from "../shared/dom.js" */
/** @import {Run, Step} from "./run.js" */

/** @typedef {(number: number, gesture?: string) => void} Choose */

const TAG_TITLES = { decided: "A decision of the case", cited: "The broken law cites this step" };

/** @param {Step} step */
export const seconds = (step) => (step.time / 1e9).toFixed(6);

/** @type {(run: Run, step: Step) => string} */
export const sentenceOf = (run, step) => `${run.nodeOf(step)} ${step.text}`.trim();

/**
 * @param {"decided" | "cited"} kind
 * @param {string} words
 */
export const tag = (kind, words) =>
  html("span", { class: `tag ${kind}`, title: TAG_TITLES[kind] }, words);

/**
 * @param {Run} run
 * @param {number} number
 * @param {Choose} choose
 */
export function stepLink(run, number, choose) {
  const step = run.byNumber.get(number);
  const text = `${number}: ${step ? sentenceOf(run, step) : "a step that this page does not hold"}`;
  return button({ class: "link", title: text }, () => choose(number), text);
}

/**
 * @param {Run} run
 * @param {string} command
 */
export const commandOf = ({ folder }, command) =>
  commandLine(folder ? `cd ${folder} && ${command}` : command);

/**
 * The first of `items`, and a button that shows the others.
 * @template Item
 * @param {Item[]} items
 * @param {number} most
 * @param {(item: Item) => Child} show
 */
export function foldedList(items, most, show) {
  if (items.length === 0) return null;
  /** @param {Item[]} some */
  const lines = (some) => some.map((item) => html("li", {}, show(item)));
  // The button would take as much room as one more item.
  if (items.length <= most + 1) return html("ul", {}, ...lines(items));
  const unfold = () => {
    const rest = lines(items.slice(most));
    more.replaceWith(...rest);
    rest[0].tabIndex = -1;
    (rest[0].querySelector("button") ?? rest[0]).focus();
  };
  const more = html("li", {}, button("link more", unfold, `and ${items.length - most} more`));
  return html("ul", {}, ...lines(items.slice(0, most)), more);
}

/**
 * Makes `stop` the only button of `group` at which Tab stops.
 * @param {HTMLElement} group
 * @param {Element | undefined} stop
 */
export function setTabStop(group, stop) {
  for (const node of group.querySelectorAll("button")) node.tabIndex = node === stop ? 0 : -1;
}

/**
 * Lets two keys move the focus among the buttons of `group`, which is one stop for Tab.
 * @param {HTMLElement} group
 * @param {[back: string, forth: string]} keys
 * @param {(node: HTMLElement) => void} [reached]
 */
export function rove(group, keys, reached) {
  group.addEventListener("keydown", (event) => {
    if (!keys.includes(event.key) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const all = [...group.querySelectorAll("button")];
    const at = all.findIndex((node) => node === event.target);
    const next = all[at + (event.key === keys[0] ? -1 : 1)];
    if (!next) return;
    setTabStop(group, next);
    next.focus();
    reached?.(next);
  });
}
