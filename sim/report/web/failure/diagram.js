// Draws the lanes, messages and faults of the rows on screen.

import { svg } from "../shared/dom.js";
import { decisionsOf, endsOf, isArrival, toneOf } from "./run.js";

/** @import {CitedOperation, Run, Step} from "./run.js" */
/** @import {View} from "./view.js" */

/** @typedef {{first: number, end: number, laneWidth: number, rowHeight: number}} Frame */
/** @typedef {{x: number, y: number}} Point */

// Messages that only cross the screen say little, and a flood of them would hide the rest.
const MOST_PASSING_ARROWS = 40;

/** @param {Step} step */
const emphasis = (step) => (step.inStory ? "told" : step.inSlice ? "" : "unrelated");

/**
 * @param {Point} from
 * @param {Point} to
 * @param {number} share
 */
const partWay = (from, to, share) => ({
  x: from.x + (to.x - from.x) * share,
  y: from.y + (to.y - from.y) * share,
});

/**
 * @param {string} classes
 * @param {Point} from
 * @param {Point} to
 */
const segment = (classes, from, to) =>
  svg("path", { class: classes, d: `M${from.x} ${from.y}L${to.x} ${to.y}` });

/**
 * @param {string} classes
 * @param {Point} at
 */
const cross = (classes, { x, y }, size = 4) =>
  svg("path", {
    class: `cross ${classes}`,
    d: `M${x - size} ${y - size}l${2 * size} ${2 * size}m0 ${-2 * size}l${-2 * size} ${2 * size}`,
  });

/**
 * @param {string} classes
 * @param {Point} at
 * @param {number} r
 */
const dot = (classes, { x, y }, r) => svg("circle", { class: `mark ${classes}`, cx: x, cy: y, r });

/**
 * @param {string} classes
 * @param {Point} at
 */
const square = (classes, { x, y }, turn = 0) =>
  svg("rect", {
    class: `mark ${classes}`,
    x: x - 4.5,
    y: y - 4.5,
    width: 9,
    height: 9,
    rx: 1.5,
    transform: `rotate(${turn} ${x} ${y})`,
  });

/**
 * @param {string} classes
 * @param {Point} at
 */
const flag = (classes, { x, y }) =>
  svg("path", { class: `mark ${classes}`, d: `M${x - 1.5} ${y + 8}V${y - 9}l14 5-11 5v7Z` });

export class Diagram {
  /**
   * @param {Run} run
   * @param {View} view
   * @param {Frame} frame
   * @param {Step | undefined} chosen
   */
  constructor(run, view, frame, chosen) {
    this.run = run;
    this.view = view;
    this.frame = frame;
    this.chosen = chosen;
    this.width = view.lanes.length * frame.laneWidth;
  }

  shapes() {
    const rows = this.view.rows.slice(this.frame.first, this.frame.end);
    return [
      ...this.lifelines(),
      ...this.run.spells.flatMap(({ from, to }) => this.spell(from, to)),
      ...this.run.operations.flatMap((operation) => this.bar(operation)),
      ...this.messages(),
      ...rows.flatMap((step) => [...this.ring(step), ...this.marks(step)]),
    ];
  }

  /** @param {number} lane */
  x(lane) {
    return ((this.view.columns.get(lane) ?? NaN) + 0.5) * this.frame.laneWidth;
  }

  /** @param {number} row */
  y(row) {
    return (row - this.frame.first + 0.5) * this.frame.rowHeight;
  }

  /**
   * @param {number} lane
   * @param {Step} step
   */
  at(lane, step) {
    return { x: this.x(lane), y: this.y(this.view.rowOf(step)) };
  }

  lifelines() {
    const [top, bottom] = [this.y(this.frame.first - 1), this.y(this.frame.end)];
    return this.view.lanes.map(({ id, store }) => {
      const x = this.x(id);
      return segment(store ? "lifeline store" : "lifeline", { x, y: top }, { x, y: bottom });
    });
  }

  /**
   * @param {Step} from
   * @param {Step | undefined} to
   */
  spell(from, to) {
    const { view, frame } = this;
    const top = this.y(Math.max(view.rowOf(from), frame.first - 1));
    const bottom = this.y(Math.min(to ? view.rowOf(to) : Infinity, frame.end));
    if (top >= bottom) return [];
    if (from.kind === "cut") {
      const cut = this.run.cuts[from.place];
      return this.borders(cut).map((x) =>
        segment(cut.clog ? "wall clog" : "wall", { x, y: top }, { x, y: bottom }),
      );
    }
    if (!view.columns.has(from.lane)) return [];
    const band = { x: this.x(from.lane) - 6, y: top, width: 12, height: bottom - top, rx: 3 };
    return [svg("rect", { class: from.kind === "crash" ? "down" : "paused", ...band })];
  }

  /** @param {CitedOperation} operation */
  bar({ node, begin, end }) {
    const { view, frame, run } = this;
    const lane = view.lanes.find(({ name }) => name === node);
    const last = end < 0 ? Infinity : view.rowOf(run.steps[end]);
    const y = this.y(Math.max(view.rowOf(run.steps[begin]), frame.first - 1)) - 9;
    const height = this.y(Math.min(last, frame.end)) + 9 - y;
    if (!lane || height <= 0) return [];
    const shape = { x: this.x(lane.id) - 9, y, width: 18, height, rx: 9 };
    return [svg("rect", { class: end < 0 ? "involved in-doubt" : "involved", ...shape })];
  }

  /**
   * Where, from left to right, one side of a cut gives way to the other.
   * @param {import("./run.js").Cut} cut
   */
  borders(cut) {
    const [side, other] = [new Set(cut.side), new Set(cut.otherSide)];
    const ids = this.view.lanes.map(({ id }) => id).filter((id) => side.has(id) || other.has(id));
    return ids
      .filter((id, i) => i > 0 && side.has(id) !== side.has(ids[i - 1]))
      .map((id) => this.x(id) - this.frame.laneWidth / 2);
  }

  messages() {
    const { view, frame } = this;
    const shapes = [];
    let passing = 0;
    for (let row = frame.first; row < view.rows.length; row++) {
      const step = view.rows[row];
      const onScreen = row < frame.end;
      if (isArrival(step)) {
        const departure = step.cause && view.shows(step.cause) ? step.cause : step;
        const left = view.rowOf(departure);
        const passes = !onScreen && left < frame.first;
        if (left >= frame.end || (passes && ++passing > MOST_PASSING_ARROWS)) continue;
        shapes.push(...this.arrow(departure, step));
      } else if (onScreen && (step.kind === "send" || step.kind === "duplicate")) {
        const arrival = step.effects.find(isArrival);
        if (!arrival || !view.shows(arrival)) shapes.push(this.stub(step));
      }
    }
    return shapes;
  }

  /**
   * @param {Step} departure
   * @param {Step} arrival
   */
  arrow(departure, arrival) {
    const [sender, receiver] = endsOf(arrival);
    const from = this.at(sender, departure);
    const to = this.at(receiver, arrival);
    const chosen = this.chosen === arrival || this.chosen === departure ? "chosen" : "";
    const decided = decisionsOf(arrival).length > 0;
    const classes = `message ${emphasis(arrival)} ${chosen} ${decided ? "decided" : ""}`;
    if (arrival.kind === "loss") {
      const end = { x: partWay(from, to, arrival.atReceiver ? 0.85 : 0.6).x, y: to.y };
      return [segment(`${classes} lost`, from, end), cross(emphasis(arrival), end)];
    }
    const fate = arrival.cause?.kind === "duplicate" ? "copy" : arrival.fault ? "late" : "";
    if (sender === receiver) {
      const bulge = from.x + Math.min(30, this.frame.laneWidth / 2);
      const d = `M${from.x} ${from.y}C${bulge} ${from.y} ${bulge} ${to.y} ${to.x + 4} ${to.y}`;
      return [svg("path", { class: `${classes} ${fate}`, d })];
    }
    const length = Math.hypot(to.x - from.x, to.y - from.y);
    return [segment(`${classes} ${fate}`, from, partWay(from, to, 1 - 4 / length))];
  }

  /**
   * A message whose end is hidden, or has not come.
   * @param {Step} send
   */
  stub(send) {
    const from = this.at(send.lane, send);
    const reach = Math.sign(this.x(send.peer) - from.x) || 1;
    const to = { x: from.x + reach * Math.max(14, this.frame.laneWidth * 0.45), y: from.y + 7 };
    return segment(`message pending ${emphasis(send)}`, from, to);
  }

  /** @param {Step} step */
  ring(step) {
    const kind = step.cited.length > 0 ? "cited" : step.decisions.length > 0 && "decided";
    if (!kind || step.lane < 0) return [];
    const { x, y } = this.at(step.lane, step);
    return [svg("circle", { class: `ring ${kind}`, cx: x, cy: y, r: 9 })];
  }

  /** @param {Step} step */
  marks(step) {
    const tone = toneOf(step);
    const classes = `${tone} ${step.inSlice ? "" : "unrelated"}`;
    const at = this.at(step.lane, step);
    if (step.kind === "call") {
      const store = this.at(step.peer, step);
      const isAlone = step.lane < 0 || step.lane === step.peer;
      const caller = isAlone ? [] : [segment(`call ${classes}`, at, store), dot(classes, at, 3.5)];
      return [...caller, square(`store ${classes}`, store)];
    }
    if (step.lane < 0) {
      const cut = this.run.cuts[step.place];
      /** @type {(lanes: number[], style: string) => Element[]} */
      const side = (lanes, style) =>
        lanes
          .filter((lane) => this.view.columns.has(lane))
          .map((lane) => dot(`${classes} ${style}`, this.at(lane, step), 4));
      return [
        segment(`rule ${classes}`, { x: 0, y: at.y }, { x: this.width, y: at.y }),
        ...(cut ? [...side(cut.side, ""), ...side(cut.otherSide, "hollow")] : []),
      ];
    }
    switch (step.kind) {
      case "violation":
        return [dot("bad", at, 9), cross("inverse", at, 3)];
      case "loss":
        return [];
      case "crash":
        return [dot("bad hollow", at, 7), cross("", at, 2.5)];
      case "duplicate":
        return [dot(`hollow copy ${classes}`, at, 3.5)];
      case "timer":
        return [dot(`hollow ${classes}`, at, 3.5)];
      case "note":
        return [step.landmark ? flag(classes, at) : square(classes, at, 45)];
      case "operation":
      case "probe":
        return [square(classes, at, 45)];
      default:
        return [dot(classes, at, step.peer < 0 ? 5 : 3.5)];
    }
  }
}
