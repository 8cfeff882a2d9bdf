// The page's state, and the controls and keys that change it.

import { byId, pageData, switchOf } from "../shared/dom.js";
import { counted, whole } from "../shared/format.js";
import { followTheme } from "../shared/theme.js";
import { followAddress, readAddress, writeAddress } from "./address.js";
import { showDetails } from "./details.js";
import { trimLegend } from "./legend.js";
import { fillNotes, followInStory, tabsOf } from "./notes.js";
import { readRun } from "./run.js";
import { Timeline } from "./timeline.js";
import { showVerdict } from "./verdict.js";
import { SCOPES, viewOf } from "./view.js";

/** @import {State} from "./address.js" */
/** @import {Step} from "./run.js" */
/** @import {Filter, Scope} from "./view.js" */

// With more lanes than this, all steps together are too wide to start from.
const MOST_LANES_AT_FIRST = 16;

const run = readRun(pageData());
const scopes = /** @type {Scope[]} */ (Object.keys(SCOPES));
const tabs = tabsOf(run);
const isCrowded = run.operations.length > 0 || run.lanes.length > MOST_LANES_AT_FIRST;
/** @type {State} */
const usual = {
  step: (run.ending ?? run.steps.at(0))?.number ?? 0,
  filter: { scope: run.ending && isCrowded ? "story" : "all", text: "", nodes: [] },
  hidden: false,
  tab: tabs[0][0],
};
let state = usual;
// Browsers limit how often the address may change, so it waits until a held key is let go.
let keyIsHeld = false;

const search = /** @type {HTMLInputElement} */ (byId("search"));
const timeline = new Timeline(run, viewOf(run, { ...usual.filter }), { choose, toggleNode });
const pressScope = switchOf(
  byId("scope"),
  scopes.map((scope) => [scope, SCOPES[scope].label]),
  (scope) => refilter({ scope }),
);
const pressTab = switchOf(byId("tabs"), tabs, (tab) => change({ tab }, "tab"));

// A step that is chosen is shown whatever the filter, which stays as it is.
/** @param {Step | undefined} chosen */
function showRows(chosen) {
  const { filter } = state;
  let view = timeline.view.filter === filter ? timeline.view : viewOf(run, filter);
  const outsider = chosen && !view.passes(chosen) ? chosen : undefined;
  if (!outsider) state = { ...state, hidden: false };
  const guest = state.hidden ? undefined : outsider;
  if (view.guest !== guest) view = viewOf(run, filter, guest);
  if (view !== timeline.view) timeline.show(view);
  timeline.reveal(chosen, chosen ?? run.steps.find(({ number }) => number > state.step));
  const count = view.rows.length - (guest ? 1 : 0);
  const all = counted(run.total, "step");
  byId("shown").textContent = count === run.total ? all : `${whole(count)} of ${all}`;
  byId("nothing").hidden = view.rows.length > 0;
}

function show() {
  showRows(run.byNumber.get(state.step));
  pressScope(state.filter.scope);
  const [tab] = tabs.find(([id]) => id === state.tab) ?? tabs[0];
  for (const [id] of tabs) byId(id).hidden = id !== tab;
  pressTab(tab);
  showDetails(run, state.step, chooseNumber);
  followInStory(run, state.step);
}

/** @param {Partial<State>} changes */
function change(changes, gesture = "") {
  state = { ...state, ...changes };
  show();
  if (!keyIsHeld) writeAddress(state, usual, gesture);
}

/** @param {number} step */
function chooseNumber(step, gesture = "") {
  if (step > 0) change({ step, hidden: false }, gesture);
}

/** @param {Step | undefined} step */
function choose(step, gesture = "") {
  if (step) chooseNumber(step.number, gesture);
}

/** @param {Partial<Filter>} changes */
function refilter(changes, gesture = "") {
  change({ filter: { ...state.filter, ...changes }, hidden: true }, gesture);
}

/** @param {string} name */
function toggleNode(name) {
  const { nodes } = state.filter;
  refilter({
    nodes: nodes.includes(name) ? nodes.filter((one) => one !== name) : [...nodes, name],
  });
}

function clearFilters() {
  search.value = "";
  refilter({ text: "", nodes: [] });
}

function restore() {
  state = readAddress(usual);
  if (!run.ending) state.filter.scope = "all";
  search.value = state.filter.text;
  show();
}

/**
 * Of a step's effects, the one that leads most directly to the failure.
 * @param {Step} step
 */
const mainEffect = ({ effects }) =>
  effects.find(({ inChain }) => inChain) ?? effects.find(({ inSlice }) => inSlice) ?? effects[0];

/** @param {string} key */
function actionFor(key) {
  const { view, chosen, rowsOnScreen } = timeline;
  const later = view.rows.findIndex(({ number }) => number > state.step);
  const row = chosen ? view.rowOf(chosen) : (later < 0 ? view.rows.length : later) - 0.5;
  const toRow = (/** @type {number} */ to) => () => timeline.chooseRow(to, "move");
  /** @type {(way: number, wanted: (step: Step) => boolean) => () => void} */
  const toNext = (way, wanted) => () =>
    choose(
      run.steps[way > 0 ? "find" : "findLast"](
        (step) => (step.number - state.step) * way > 0 && wanted(step) && view.matches(step),
      ),
    );
  const nextScope = scopes[(scopes.indexOf(state.filter.scope) + 1) % scopes.length];
  /** @type {Record<string, () => unknown>} */
  const actions = {
    ArrowDown: toRow(row + 1),
    j: toRow(row + 1),
    ArrowUp: toRow(Math.ceil(row) - 1),
    k: toRow(Math.ceil(row) - 1),
    PageDown: toRow(row + rowsOnScreen),
    PageUp: toRow(row - rowsOnScreen),
    Home: toRow(0),
    End: toRow(Infinity),
    ArrowLeft: () => chosen && chooseNumber(chosen.causeNumber),
    ArrowRight: () => chosen && choose(mainEffect(chosen)),
    n: toNext(1, ({ fault }) => fault),
    p: toNext(-1, ({ fault }) => fault),
    d: toNext(1, ({ decisions }) => decisions.length > 0),
    D: toNext(-1, ({ decisions }) => decisions.length > 0),
    v: () => choose(run.ending),
    s: () => run.ending && refilter({ scope: nextScope }),
    "/": () => search.focus(),
    Escape: clearFilters,
  };
  return actions[key];
}

addEventListener("keydown", ({ repeat }) => (keyIsHeld = repeat), { capture: true });
for (const release of ["keyup", "blur"]) {
  addEventListener(release, () => {
    if (keyIsHeld) writeAddress(state, usual, "move");
    keyIsHeld = false;
  });
}
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  // The keys scroll a long text that has the focus.
  if (
    run.steps.length === 0 ||
    (event.target instanceof Element && event.target.closest("#case, #output"))
  )
    return;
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
  const digits = /^\s*#([\d,]*)\s*$/.exec(search.value)?.[1].replaceAll(",", "");
  refilter({ text: digits === undefined ? search.value : "" }, "type");
  chooseNumber(Number(digits), "type");
});

followTheme();
showVerdict(run, chooseNumber);
fillNotes(run, chooseNumber);
trimLegend(run);
byId("scope").hidden = !run.ending;
document.body.classList.toggle("stepless", run.steps.length === 0);
followAddress(restore);
restore();
