// The operations that contradict each other, as bars on their clients' lanes.

import { button, html } from "../shared/dom.js";
import { duration } from "../shared/format.js";

/** @import {CitedOperation, Run, Step} from "./run.js" */

/**
 * Columns follow the order of requests and replies, and not their times. Only the order matters
 * to a law, and a short operation would otherwise be too thin to see.
 * @param {Run} run
 * @param {(step: Step) => void} choose
 */
export function operationChart(run, choose) {
  const { operations } = run;
  const edges = operations.flatMap(({ begin, end }) => (end < 0 ? [begin] : [begin, end + 0.5]));
  const order = [...new Set(edges)].sort((a, b) => a - b);
  const weights = order.map((edge, at) => {
    const next = order[at + 1] ?? Infinity;
    const spans = operations.some(({ begin, end }) => begin <= edge && end + 0.5 >= next);
    const opens = operations.some(({ begin }) => begin === edge);
    return spans || opens ? "minmax(0, 1fr)" : "12px";
  });
  /** @param {CitedOperation} operation */
  const bar = ({ begin, end, text, times }) => {
    const step = run.steps[end < 0 ? begin : end];
    const title = `${text} (${times})`;
    const when = html("span", "halted", duration(run.steps[begin].time));
    const attributes = { class: end < 0 ? "in-doubt" : "", title };
    const node = button(attributes, () => choose(step), when, text);
    const last = end < 0 ? -1 : order.indexOf(end + 0.5) + 1;
    node.style.gridColumn = `${order.indexOf(begin) + 1} / ${last}`;
    return node;
  };
  const { compare } = new Intl.Collator("en", { numeric: true });
  const clients = [...new Set(operations.map(({ node }) => node))].sort(compare);
  const lanes = clients.flatMap((client) => {
    const lane = html("div", "lane", ...operations.filter(({ node }) => node === client).map(bar));
    lane.style.gridTemplateColumns = weights.join(" ");
    return [html("b", {}, client), lane];
  });
  const label = "Operations that contradict each other";
  return html("div", { id: "operations", role: "group", "aria-label": label }, ...lanes);
}
