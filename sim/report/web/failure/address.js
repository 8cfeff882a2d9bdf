// The page's state in its address, such as #120&show=slice&node=s2, for reload, Back and links.

import { SCOPES } from "./view.js";

/** @import {Filter, Scope} from "./view.js" */

/**
 * @typedef {object} State
 * @property {number} step The number of the chosen step, which the page may not hold.
 * @property {Filter} filter
 * @property {boolean} hidden The filter was set after the step was chosen, and hides it.
 * @property {string} tab
 */

/**
 * @param {State} usual What the address leaves out is taken from here.
 * @returns {State}
 */
export function readAddress(usual) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const step = [...fields.keys()].find((key) => /^\d+$/.test(key));
  const scope = fields.get("show") ?? "";
  return {
    step: step ? Number(step) : usual.step,
    filter: {
      scope: Object.hasOwn(SCOPES, scope) ? /** @type {Scope} */ (scope) : usual.filter.scope,
      text: fields.get("filter") ?? "",
      nodes: fields.getAll("node"),
    },
    hidden: fields.has("hidden") || !step,
    tab: fields.get("tab") ?? usual.tab,
  };
}

let lastGesture = "";

/**
 * @param {State} state
 * @param {State} usual
 * @param {string} gesture A series of the same one, such as typing, is one entry in the history.
 */
export function writeAddress({ step, filter, hidden, tab }, usual, gesture) {
  const fields = new URLSearchParams();
  if (filter.scope !== usual.filter.scope) fields.set("show", filter.scope);
  if (filter.text) fields.set("filter", filter.text);
  for (const node of filter.nodes) fields.append("node", node);
  if (tab !== usual.tab) fields.set("tab", tab);
  const hash = `#${[step, `${fields}`, hidden && "hidden"].filter(Boolean).join("&")}`;
  if (hash === location.hash) return;
  history[gesture && gesture === lastGesture ? "replaceState" : "pushState"](null, "", hash);
  lastGesture = gesture;
}

/** @param {() => void} restore It is called after Back, Forward or an edit of the address. */
export function followAddress(restore) {
  addEventListener("hashchange", () => {
    lastGesture = "";
    restore();
  });
}
