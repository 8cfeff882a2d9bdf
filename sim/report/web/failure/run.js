// The run that the page shows, unpacked from what failure_page.cpp wrote.

/**
 * @typedef {object} Failure
 * @property {string} heading
 * @property {string} law
 * @property {string} cause
 * @property {string} expected
 * @property {string} actual
 * @property {string} advice
 * @property {string[]} waits
 * @property {string[]} backtrace
 */

/**
 * @typedef {object} StoryLine
 * @property {number} place
 * @property {string} when
 * @property {boolean} stepless It tells of a decision that was taken before the step at `place`.
 * @property {string} tone
 * @property {string} actor
 * @property {string} text
 * @property {string} aside
 * @property {string} cited What the broken law says of it.
 * @property {boolean} decided A decision of the case made it what it is.
 */
/**
 * `begin` and `end` are the places of steps, and `end` is -1 for an operation in doubt.
 * @typedef {{node: string, text: string, times: string, begin: number, end: number}} CitedOperation
 */
/** @typedef {{clog: boolean, side: number[], otherSide: number[]}} Cut */
/** @typedef {{number: number, words: string}} Citation */
/**
 * A line of the case. One that has no step of its `own`, such as a parameter, was taken before it.
 * @typedef {{place: number, line: string, words: string, own: boolean}} Decision
 */

/**
 * @typedef {object} RunData
 * @property {string} title
 * @property {string} command
 * @property {string} folder In which the command works, quoted for a shell.
 * @property {boolean} hasPrograms
 * @property {string} caseText
 * @property {string} whyNothingIsProved Empty if a law broke, or was tested.
 * @property {string} remarks
 * @property {string} beware
 * @property {string} output What the process printed before it died.
 * @property {string} digest
 * @property {string} simulated
 * @property {number} total The run's steps, of which a long run keeps only some.
 * @property {number} faults Of the whole run.
 * @property {Failure | null} failure
 * @property {CitedOperation[]} operations
 * @property {Citation[]} citations
 * @property {Decision[]} decisions
 * @property {StoryLine[]} story Empty if no steps lead to a failure.
 * @property {number[]} steps Nine numbers for each; see `unpack`.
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
 * @property {number} causeNumber 0 if nothing set it off.
 * @property {Step | undefined} cause Missing too if that step was not kept.
 * @property {number} dependsOn The number of a second step that decided how it went, or 0.
 * @property {Step[]} effects
 * @property {Decision[]} decisions Those that made it what it is.
 * @property {string[]} cited What the broken law says of it.
 * @property {string} told Its lines in the story.
 * @property {boolean} fault
 * @property {boolean} landmark
 * @property {boolean} inSlice
 * @property {boolean} inChain It is among the causes of the failure, or of a step that it cites.
 * @property {boolean} inStory
 * @property {boolean} atReceiver
 */

/** @typedef {ReturnType<typeof readRun>} Run */

const STEP_FIELDS = 9;
const OUTAGE_ENDS = new Set(["start", "resume", "crash"]);

/** @param {RunData} data */
function unpack(data) {
  /** @type {Map<number, Step>} */
  const byNumber = new Map();
  for (let at = 0; at < data.steps.length; at += STEP_FIELDS) {
    const fields = data.steps.slice(at, at + STEP_FIELDS);
    const [number, time, kind, lane, peer, text, causeNumber, dependsOn, flags] = fields;
    /** @type {Step} */
    const step = {
      place: byNumber.size,
      number,
      time,
      kind: data.kinds[kind],
      lane,
      peer,
      text: data.texts[text],
      causeNumber,
      cause: byNumber.get(causeNumber),
      dependsOn,
      effects: [],
      decisions: [],
      cited: [],
      told: "",
      fault: (flags & 1) !== 0,
      inSlice: (flags & 2) !== 0 || data.story.length === 0,
      inChain: false,
      inStory: (flags & 4) !== 0,
      atReceiver: (flags & 8) !== 0,
      landmark: (flags & 16) !== 0,
    };
    step.cause?.effects.push(step);
    byNumber.set(number, step);
  }
  return byNumber;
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
 * A message's latency is decided as it leaves, and shows as it arrives.
 * @param {Step} step
 */
export const decisionsOf = (step) => [
  ...((isArrival(step) && step.cause?.decisions) || []),
  ...step.decisions,
];

/**
 * The lanes that a message or a call goes from and to.
 * @param {Step} step
 */
export const endsOf = ({ lane, peer, atReceiver }) => (atReceiver ? [peer, lane] : [lane, peer]);

/**
 * The class that gives a step its colour.
 * @param {Step} step
 */
export function toneOf(step) {
  if (step.kind === "violation") return "bad";
  if (isMishap(step)) return "fault";
  if (step.landmark) return "landmark";
  if (step.kind === "operation") return "operation";
  const recovers = OUTAGE_ENDS.has(step.kind) && step.causeNumber > 0;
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
  const byNumber = unpack(data);
  const steps = [...byNumber.values()];
  for (const one of data.decisions) if (one.own) steps[one.place].decisions.push(one);
  for (const { number, words } of data.citations) byNumber.get(number)?.cited.push(words);
  for (const { place, stepless, actor, text, aside } of data.story) {
    if (!stepless) steps[place].told += ` ${actor} ${text} (${aside})`;
  }
  const ending = data.story.length > 0 ? steps.at(-1) : undefined;
  const tips = [
    ending,
    ...data.citations.map(({ number }) => byNumber.get(number)),
    ...data.operations.map(({ begin, end }) => steps[Math.max(begin, end)]),
  ];
  for (const step of tips) if (step) step.inChain = true;
  for (const step of [...steps].reverse()) {
    // Each call of a store depends on the one before, which would bring in its whole history.
    const second = step.kind === "call" ? undefined : byNumber.get(step.dependsOn);
    for (const link of [step.cause, second]) if (link) link.inChain ||= step.inChain;
  }
  return {
    ...data,
    steps,
    byNumber,
    spells: findSpells(steps),
    lanes: orderLanes(data.lanes, steps),
    /** The violation, or the last step of a process that died. */
    ending,
    /** @param {Step} step */
    nodeOf: (step) => data.lanes[step.lane] ?? "",
  };
}
