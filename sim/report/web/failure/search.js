// What the text in the filter's box matches.

import { endsOf } from "./run.js";

/** @import {Run, Step} from "./run.js" */

const ARROW = "→";
const LETTER = "[\\p{L}\\p{N}]";

/**
 * Words, phrases in quotes, and arrows.
 * @param {string} text
 */
function termsOf(text) {
  const terms = text.toLowerCase().match(/"[^"]*"?|→|->|(?:(?!->)[^\s→])+/g) ?? [];
  return terms.map((term) => (term === "->" ? ARROW : term.replace(/^"|"$/g, "")));
}

/**
 * Names and ids match whole, so s5 is not s50 and 2#1 is not 32#1. Other text matches anywhere.
 * @param {string} term
 * @param {boolean} isName Of a node or a store.
 */
function patternOf(term, isName) {
  const literal = term === ARROW ? "→|->" : term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  if (isName) return new RegExp(`(?<!${LETTER}[-_]?)${literal}(?![-_]?${LETTER})`, "iu");
  const before = /^[\p{L}\p{N}]/u.test(term) && /\d/.test(term) ? `(?<!${LETTER})` : "";
  return new RegExp(before + literal + (/\d$/.test(term) ? "(?!\\d)" : ""), "iu");
}

/**
 * A step must match every term. An arrow beside names asks for what goes that way between them.
 * @param {Run} run
 * @param {string} text
 * @returns {(step: Step) => boolean}
 */
export function matcherOf(run, text) {
  const terms = termsOf(text);
  const lanes = terms.map((term) => run.lanes.find(({ name }) => name.toLowerCase() === term)?.id);
  /** @type {((step: Step, words: string) => boolean)[]} */
  const tests = terms.map((term, i) => {
    const ends = [lanes[i - 1], lanes[i + 1]];
    if (term === ARROW && ends.some((lane) => lane !== undefined)) {
      return (step) =>
        step.peer >= 0 && endsOf(step).every((lane, end) => lane === (ends[end] ?? lane));
    }
    const pattern = patternOf(term, lanes[i] !== undefined);
    return (step, words) => step.peer === lanes[i] || pattern.test(words);
  });
  if (tests.length === 0) return () => true;
  return (step) => {
    const words = `${run.nodeOf(step)} ${step.text}${step.told} ${step.cited.join(" ")}`;
    return tests.every((passes) => passes(step, words));
  };
}
