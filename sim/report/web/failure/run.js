// The run that the page shows, unpacked from what failure_page.cpp wrote.

/**
 * @typedef {object} Failure
 * @property {string} heading
 * @property {string} law
 * @property {string} cause
 * @property {string} expected
 * @property {string} actual
 * @property {string[]} waits
 */

/**
 * @typedef {{place: number, tone: string, actor: string, text: string, aside: string}} StoryLine
 */
/** @typedef {{clog: boolean, side: number[], otherSide: number[]}} Cut */

/**
 * @typedef {object} RunData
 * @property {string} title
 * @property {string} command
 * @property {string} caseText
 * @property {number} total The run's steps, of which a long run keeps only some.
 * @property {Failure | null} failure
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

/** @param {RunData} data */
export function readRun(data) {
  const steps = unpack(data);
  const stores = new Set(steps.filter(({ kind }) => kind === "call").map(({ peer }) => peer));
  const { compare } = new Intl.Collator("en", { numeric: true });
  const lanes = data.lanes.map((name, id) => ({ id, name, store: stores.has(id) }));
  const last = steps.at(-1);
  return {
    ...data,
    steps,
    spells: findSpells(steps),
    lanes: lanes.sort((a, b) => Number(a.store) - Number(b.store) || compare(a.name, b.name)),
    violation: last?.kind === "violation" ? last : undefined,
    /** @param {Step} step */
    nodeOf: (step) => data.lanes[step.lane] ?? "",
  };
}
