// The page's state, and the controls and keys that change it.

import { byId, pageData, switchOf } from "../shared/dom.js";
import { counted, whole } from "../shared/format.js";
import { followTheme } from "../shared/theme.js";
import { operationChart } from "./operations.js";
import { showDetails, showNotes, showVerdict } from "./panels.js";
import { isMishap, readRun } from "./run.js";
import { Timeline } from "./timeline.js";
import { viewOf } from "./view.js";

/** @import {Step} from "./run.js" */
/** @import {Filter, Scope} from "./view.js" */

/** @type {[Scope, string][]} */
const SCOPES = [
  ["all", "All steps"],
  ["slice", "Causal slice"],
  ["story", "Story"],
];

const run = readRun(pageData());
const search = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {Filter} */
const filter = { scope: run.operations.length > 0 ? "story" : "all", text: "", lanes: new Set() };
const timeline = new Timeline(run, viewOf(run, filter), { choose, toggleLane });
const pressScope = switchOf(byId("scope"), SCOPES, (scope) => refilter({ scope }));

/** @param {Partial<Filter>} change */
function refilter(change) {
  const view = viewOf(run, Object.assign(filter, change));
  timeline.show(view, filter.lanes);
  if (timeline.chosen) timeline.reveal(timeline.chosen);
  pressScope(filter.scope);
  const all = counted(run.total, "step");
  const { length } = view.rows;
  byId("shown").textContent = length === run.total ? all : `${whole(length)} of ${all}`;
}

/** @param {number} lane */
function toggleLane(lane) {
  if (!filter.lanes.delete(lane)) filter.lanes.add(lane);
  refilter({});
}

function clearFilters() {
  search.value = "";
  refilter({ text: "", lanes: new Set() });
}

/**
 * Filters that hide the step give way.
 * @param {Step | undefined} step
 */
function choose(step) {
  if (!step) return;
  if (!timeline.view.shows(step)) clearFilters();
  if (!timeline.view.shows(step)) refilter({ scope: step.inSlice ? "slice" : "all" });
  timeline.reveal(step);
  showDetails(run, step, choose);
}

/** @param {string} text Such as "#120". */
function stepNamed(text) {
  const wanted = Number(/^\s*#(\d+)\s*$/.exec(text)?.[1]);
  return run.steps.find(({ number }) => number === wanted);
}

/** @param {string} key */
function actionFor(key) {
  const { view, chosen, rowsOnScreen } = timeline;
  const row = chosen ? view.rowOf(chosen) : 0;
  const down = () => timeline.chooseRow(row + 1);
  const up = () => timeline.chooseRow(Math.ceil(row) - 1);
  const nextScope = (SCOPES.findIndex(([scope]) => scope === filter.scope) + 1) % SCOPES.length;
  /** @type {Record<string, () => unknown>} */
  const actions = {
    ArrowDown: down,
    j: down,
    ArrowUp: up,
    k: up,
    PageDown: () => timeline.chooseRow(row + rowsOnScreen),
    PageUp: () => timeline.chooseRow(row - rowsOnScreen),
    Home: () => timeline.chooseRow(0),
    End: () => timeline.chooseRow(Infinity),
    ArrowLeft: () => choose(chosen?.cause),
    ArrowRight: () => choose(chosen?.effects[0]),
    n: () => choose(view.rows.find((step, i) => i > row && isMishap(step))),
    p: () => choose(view.rows.findLast((step, i) => i < row && isMishap(step))),
    v: () => choose(run.violation),
    s: () => run.failure && refilter({ scope: SCOPES[nextScope][0] }),
    "/": () => search.focus(),
    Escape: clearFilters,
  };
  return actions[key];
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === byId("case")) return;
  if (event.target === search) {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    timeline.scroller.focus();
  }
  const action = actionFor(event.key);
  if (!action) return;
  event.preventDefault();
  action();
});
search.addEventListener("input", () => {
  const isNumber = /^\s*#\d*\s*$/.test(search.value);
  refilter({ text: isNumber ? "" : search.value });
  choose(stepNamed(search.value));
});
addEventListener("hashchange", () => choose(stepNamed(location.hash)));

followTheme();
showVerdict(run);
if (run.operations.length > 0) byId("verdict").append(operationChart(run, choose));
showNotes(run, choose);
byId("cited").hidden = run.operations.length === 0;
byId("scope").hidden = !run.failure;
byId("details").hidden = run.steps.length === 0;
refilter({});
choose(stepNamed(location.hash) ?? run.steps.at(run.failure ? -1 : 0));
