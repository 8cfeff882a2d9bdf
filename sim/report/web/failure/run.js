// The run that the page shows, unpacked from what failure_page.cpp wrote.

/**
 * @typedef {object} Failure
 * @property {string} heading
 * @property {string} law
 * @property {string} cause
 * @property {string} expected
 * @property {string} actual
 * @property {string[]} waits
 * @property {string} beware
 * @property {string[]} backtrace
 */

/**
 * @typedef {{place: number, tone: string, actor: string, text: string, aside: string}} StoryLine
 */
/**
 * `begin` and `end` are the places of steps, and `end` is -1 for an operation in doubt.
 * @typedef {{node: string, text: string, times: string, begin: number, end: number}} CitedOperation
 */
/** @typedef {{clog: boolean, side: number[], otherSide: number[]}} Cut */

/**
 * @typedef {object} RunData
 * @property {string} title
 * @property {string} command
 * @property {string} caseText
 * @property {string} whyNothingIsProved Empty if a law broke, or was tested.
 * @property {number} total The run's steps, of which a long run keeps only some.
 * @property {Failure | null} failure
 * @property {CitedOperation[]} operations
 * @property {StoryLine[]} story
 * @property {number[]} steps Eight numbers for each; see `unpack`.
 * @property {Record<number, Cut>} cuts By place.
 * @property {string[]} lanes
 * @property {string[]} kinds
 * @property {string[]} texts
 */

/**
 * @typedef {object} Step
 * @property {number} place Its index among the steps that were kept.
 * @property {number} number
 * @property {number} time In nanoseconds.
 * @property {string} kind
 * @property {number} lane -1 for what happens to the whole world.
 * @property {number} peer -1 if it has none.
 * @property {string} text
 * @property {Step | undefined} cause
 * @property {Step[]} effects
 * @property {boolean} fault
 * @property {boolean} inSlice
 * @property {boolean} inStory
 * @property {boolean} atReceiver
 */

/** @typedef {ReturnType<typeof readRun>} Run */

const STEP_FIELDS = 8;
const OUTAGE_ENDS = new Set(["start", "resume", "crash"]);

/** @param {RunData} data */
function unpack(data) {
  /** @type {Step[]} */
  const steps = [];
  for (let at = 0; at < data.steps.length; at += STEP_FIELDS) {
    const [number, time, kind, lane, peer, text, cause, flags] = data.steps.slice(
      at,
      at + STEP_FIELDS,
    );
    const step = {
      place: steps.length,
      number,
      time,
      kind: data.kinds[kind],
      lane,
      peer,
      text: data.texts[text],
      cause: cause < 0 ? undefined : steps[cause],
      effects: [],
      fault: (flags & 1) !== 0,
      inSlice: (flags & 2) !== 0 || !data.failure,
      inStory: (flags & 4) !== 0,
      atReceiver: (flags & 8) !== 0,
    };
    step.cause?.effects.push(step);
    steps.push(step);
  }
  return steps;
}

/**
 * Crashes, pauses and cuts, each with the step that ended it.
 * @param {Step[]} steps
 */
function findSpells(steps) {
  /** @type {{from: Step, to?: Step}[]} */
  const spells = [];
  /** @type {Map<number, {from: Step, to?: Step}>} */
  const open = new Map();
  for (const step of steps) {
    const outage = open.get(step.lane);
    if (outage && OUTAGE_ENDS.has(step.kind)) {
      outage.to = step;
      open.delete(step.lane);
    }
    if (step.kind === "cut") {
      spells.push({ from: step, to: step.effects.find(({ kind }) => kind === "mend") });
    } else if (step.kind === "crash" || step.kind === "pause") {
      const spell = { from: step };
      spells.push(spell);
      open.set(step.lane, spell);
    }
  }
  return spells;
}

/** @param {Step} step */
export const isArrival = ({ kind }) => kind === "deliver" || kind === "loss";

/** @param {Step} step */
export const isMishap = (step) => step.fault || step.kind === "loss" || step.kind === "crash";

/**
 * The class that gives a step its colour.
 * @param {Step} step
 */
export function toneOf(step) {
  if (step.kind === "violation") return "bad";
  if (isMishap(step)) return "fault";
  if (step.kind === "operation") return "operation";
  const recovers = OUTAGE_ENDS.has(step.kind) && step.cause;
  return recovers || step.kind === "mend" || step.kind === "heal" ? "good" : "";
}

/**
 * Nodes by name, each followed by the stores that only it calls, and then the shared stores.
 * @param {string[]} names
 * @param {Step[]} steps
 */
function orderLanes(names, steps) {
  /** @type {Map<number, number>} Each store's only caller, or -1. */
  const callers = new Map();
  for (const { kind, lane, peer } of steps) {
    if (kind !== "call" || (lane < 0 && callers.has(peer))) continue;
    callers.set(peer, (callers.get(peer) ?? lane) === lane ? lane : -1);
  }
  // A node's own disk has its name, and shares its lane.
  for (const { lane } of steps) callers.delete(lane);
  const { compare } = new Intl.Collator("en", { numeric: true });
  /** @type {(store: {id: number}) => string | undefined} */
  const anchorOf = ({ id }) => names[callers.get(id) ?? id];
  return names
    .map((name, id) => ({ id, name, store: callers.has(id) }))
    .sort(
      (a, b) =>
        Number(!anchorOf(a)) - Number(!anchorOf(b)) ||
        compare(anchorOf(a) ?? "", anchorOf(b) ?? "") ||
        Number(a.store) - Number(b.store) ||
        compare(a.name, b.name),
    );
}

/** @param {RunData} data */
export function readRun(data) {
  const steps = unpack(data);
  const last = steps.at(-1);
  return {
    ...data,
    steps,
    spells: findSpells(steps),
    lanes: orderLanes(data.lanes, steps),
    violation: last?.kind === "violation" ? last : undefined,
    /** @param {Step} step */
    nodeOf: (step) => data.lanes[step.lane] ?? "",
  };
}
