// The operations that contradict each other, as bars on their clients' lanes.

import { button, html } from "../shared/dom.js";

/** @import {CitedOperation, Run, Step} from "./run.js" */

/**
 * Columns follow the order of requests and replies, and not their times. Only the order matters
 * to a law, and a short operation would otherwise be too thin to see.
 * @param {Run} run
 * @param {(step: Step) => void} choose
 */
export function operationChart(run, choose) {
  // A client's request can share its step with the reply before it, and must still come after.
  const operations = run.operations.map((operation) => {
    const { node, begin, end } = operation;
    const follows = run.operations.some(
      (one) => one.node === node && one.begin < begin && one.end === begin,
    );
    return {
      ...operation,
      left: begin + (follows ? 0.5 : 0),
      right: end < 0 ? -1 : end + (end === begin ? 0.75 : 0.25),
    };
  });
  const edges = operations.flatMap(({ left, right }) => (right < 0 ? [left] : [left, right]));
  const order = [...new Set(edges)].sort((a, b) => a - b);
  const weights = order.map((edge, at) => {
    const next = order[at + 1] ?? Infinity;
    const spans = operations.some(({ left, right }) => left <= edge && right >= next);
    const opens = operations.some(({ left }) => left === edge);
    return spans || opens ? "minmax(0, 1fr)" : "12px";
  });
  /** @param {CitedOperation & {left: number, right: number}} operation */
  const bar = ({ begin, end, left, right, text, times }) => {
    const step = run.steps[end < 0 ? begin : end];
    const when = html("span", "halted", times);
    const node = button(end < 0 ? "in-doubt" : "", () => choose(step), `${text} `, when);
    const last = right < 0 ? -1 : order.indexOf(right) + 1;
    node.style.gridColumn = `${order.indexOf(left) + 1} / ${last}`;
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
