// The scrolling list of steps. Only the rows on screen exist.

import { button, byId, html, svg } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { Diagram } from "./diagram.js";
import { rove, seconds, setTabStop, tag } from "./parts.js";
import { decisionsOf, toneOf } from "./run.js";

/** @import {Run, Step} from "./run.js" */
/** @import {View} from "./view.js" */

const ROW_HEIGHT = 24;
const SPARE_ROWS = 8;
const DIGIT_WIDTH = 7;
const LETTER_WIDTH = 7.6;
const NARROWEST_LANE = 20;
const NARROWEST_LEVEL_HEAD = 64;
const WIDEST_LANE = 120;
// Of the width beside the numbers. The lanes take the larger share only if they need it.
const LANES_SHARE = { usual: 0.38, crowded: 0.55 };
const OVERVIEW_SLOTS = 200;
const NARROW_WINDOW = 600;

export class Timeline {
  scroller = byId("scroller");
  heads = byId("lanes");
  laneWidth = WIDEST_LANE;
  /** @type {Step | undefined} */
  chosen;

  /**
   * @param {Run} run
   * @param {View} view
   * @param {{choose: (step: Step, gesture: string) => void,
   *   toggleNode: (name: string) => void}} actions
   */
  constructor(run, view, actions) {
    this.run = run;
    this.view = view;
    this.actions = actions;
    this.scroller.addEventListener("scroll", () => this.draw());
    this.heads.addEventListener("scroll", () => this.draw());
    this.scroller.addEventListener("wheel", (event) => (this.heads.scrollLeft += event.deltaX), {
      passive: true,
    });
    byId("sheet").addEventListener("click", (event) => {
      const top = byId("sheet").getBoundingClientRect().top;
      this.chooseRow((event.clientY - top) / ROW_HEIGHT);
    });
    byId("overview").addEventListener("click", (event) => {
      const { top, height } = byId("overview").getBoundingClientRect();
      this.chooseRow(((event.clientY - top) / height) * this.view.rows.length);
    });
    rove(this.heads, ["ArrowLeft", "ArrowRight"]);
    new ResizeObserver(() => this.layOut()).observe(byId("run"));
  }

  get rowsOnScreen() {
    return Math.floor(this.scroller.clientHeight / ROW_HEIGHT);
  }

  /** @param {number} row May lie outside the rows. */
  chooseRow(row, gesture = "") {
    const { rows } = this.view;
    const step = rows[Math.max(0, Math.min(rows.length - 1, Math.floor(row)))];
    if (step) this.actions.choose(step, gesture);
  }

  /** @param {View} view */
  show(view) {
    this.view = view;
    const focused = this.heads.querySelector(":focus")?.textContent;
    const heads = view.lanes.map(({ id, name, store }) =>
      button(
        {
          class: store ? "store" : "",
          title: `Show only the steps of ${name}`,
          "aria-pressed": `${view.pressed.has(id)}`,
        },
        () => this.actions.toggleNode(name),
        html("span", {}, name),
      ),
    );
    this.heads.replaceChildren(...heads);
    const refocused = heads.find((head) => head.textContent === focused);
    setTabStop(this.heads, refocused ?? heads[0]);
    refocused?.focus();
    byId("sheet").style.height = `${view.rows.length * ROW_HEIGHT}px`;
    this.layOut();
  }

  /**
   * @param {Step | undefined} chosen
   * @param {Step | undefined} step To scroll to. If it is not shown, its neighbours are.
   */
  reveal(chosen, step) {
    this.chosen = chosen;
    if (!step) return this.draw();
    const { scroller, heads } = this;
    const top = this.view.rowOf(step) * ROW_HEIGHT;
    const over = Math.min(0, top - scroller.scrollTop);
    const under = Math.max(0, top + ROW_HEIGHT - scroller.scrollTop - scroller.clientHeight);
    const near = under - over <= ROW_HEIGHT;
    scroller.scrollTop = near ? scroller.scrollTop + over + under : top - scroller.clientHeight / 2;
    const left = (this.view.columns.get(step.lane) ?? NaN) * this.laneWidth;
    if (left < heads.scrollLeft || left + this.laneWidth > heads.scrollLeft + heads.clientWidth) {
      heads.scrollLeft = left - heads.clientWidth / 2;
    }
    this.draw();
  }

  layOut() {
    const { lanes } = this.view;
    const last = this.run.steps.at(-1);
    const numbers = Math.max(4, String(this.run.total).length) * DIGIT_WIDTH + 22;
    const times = last && innerWidth > NARROW_WINDOW ? seconds(last).length * DIGIT_WIDTH + 16 : 0;
    const width = byId("run").clientWidth - numbers - times;
    const most = width * (innerWidth > NARROW_WINDOW ? LANES_SHARE.crowded : LANES_SHARE.usual);
    const longest = lanes.reduce((length, { name }) => Math.max(length, name.length), 0);
    const needed = Math.min(NARROWEST_LEVEL_HEAD, Math.ceil(longest * LETTER_WIDTH) + 8);
    const wanted = lanes.length * (lanes.length * needed <= most ? needed : NARROWEST_LANE);
    const room = Math.min(most, Math.max(width * LANES_SHARE.usual, wanted));
    const fair = Math.floor(room / Math.max(1, lanes.length));
    this.laneWidth = Math.max(NARROWEST_LANE, Math.min(WIDEST_LANE, fair));
    this.heads.classList.toggle("upright", this.laneWidth < needed);
    const sizes = {
      row: ROW_HEIGHT,
      numbers,
      gutter: numbers + times,
      lane: this.laneWidth,
      lanes: Math.min(Math.floor(room), lanes.length * this.laneWidth),
    };
    for (const [name, size] of Object.entries(sizes)) {
      byId("run").style.setProperty(`--${name}`, `${size}px`);
    }
    this.drawOverview();
    this.draw();
  }

  draw() {
    const { view, scroller, heads } = this;
    const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(view.rows.length, first + this.rowsOnScreen + 2 * SPARE_ROWS);
    byId("rows").replaceChildren(...view.rows.slice(first, end).map((step) => this.row(step)));
    scroller.setAttribute("aria-activedescendant", this.chosen ? `step-${this.chosen.number}` : "");

    const frame = { first, end, laneWidth: this.laneWidth, rowHeight: ROW_HEIGHT };
    byId("drawing").replaceChildren(...new Diagram(this.run, view, frame, this.chosen).shapes());
    byId("drawing").setAttribute("transform", `translate(${-heads.scrollLeft})`);
    const { style } = byId("diagram");
    style.top = byId("rows").style.top = `${first * ROW_HEIGHT}px`;
    style.width = `${heads.clientWidth}px`;
    style.height = `${Math.max(0, end - first) * ROW_HEIGHT}px`;
  }

  /** @param {Step} step */
  row(step) {
    const missing = step.number - 1 - (this.run.steps[step.place - 1]?.number ?? 0);
    const classes = [
      "row",
      toneOf(step),
      step === this.run.ending && "violation",
      step === this.view.guest && "guest",
      step.inStory && "told",
      this.run.ending && (step.inSlice ? "in-slice" : "unrelated"),
      missing > 0 && "after-gap",
    ];
    return html(
      "div",
      {
        id: `step-${step.number}`,
        class: classes.filter(Boolean).join(" "),
        title: missing > 0 ? `This page does not hold the ${counted(missing, "step")} before` : "",
        role: "option",
        "aria-selected": `${step === this.chosen}`,
        "aria-posinset": this.view.rowOf(step) + 1,
        "aria-setsize": this.view.rows.length,
      },
      html("span", "number", `${step.number}`),
      html("span", "time", seconds(step)),
      html(
        "span",
        "what",
        html("span", {}, html("b", {}, this.run.nodeOf(step)), ` ${step.text}`),
        ...decisionsOf(step)
          .slice(-1)
          .map(({ words }) => tag("decided", words)),
        ...step.cited.map((words) => tag("cited", words)),
        step === this.view.guest && html("span", "tag neutral", "outside the filter"),
      ),
    );
  }

  // Where in the whole list the faults, the decisions and the story's steps are.
  drawOverview() {
    const { rows } = this.view;
    const tones = ["", "operation", "fault", "bad"];
    const slots = new Uint8Array(OVERVIEW_SLOTS);
    rows.forEach((step, row) => {
      const slot = Math.floor((row / rows.length) * OVERVIEW_SLOTS);
      const isChance = step.fault || step.decisions.length > 0;
      const rank = step === this.run.ending ? 3 : isChance ? 2 : Number(step.inStory);
      slots[slot] = Math.max(slots[slot], rank);
    });
    const ticks = [...slots].flatMap((rank, y) =>
      rank ? [svg("rect", { class: tones[rank], x: 2, y, width: 7, height: 1 })] : [],
    );
    byId("overview").replaceChildren(...ticks);
    byId("overview").toggleAttribute("hidden", rows.length <= 3 * this.rowsOnScreen);
  }
}
