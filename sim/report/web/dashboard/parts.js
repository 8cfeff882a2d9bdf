// Pieces that several sections use.

import { byId, html } from "../shared/dom.js";
import { counted, rough } from "../shared/format.js";
import { titleOf } from "./data.js";

/** @import {Child} from "../shared/dom.js" */
/** @import {Stamp} from "./data.js" */

const DAYS_UNTIL_OLD = 2;

/**
 * @param {string} id
 * @param {Child[]} children
 */
export function fillSection(id, ...children) {
  byId(id).hidden = false;
  for (const child of children) if (child) byId(id).append(child);
}

/**
 * @param {string} tone
 * @param {string} text
 */
export const badge = (tone, text) => html("span", `badge ${tone}`, text);

/**
 * When a result was made. An old one says so, since the job that makes them may have stopped.
 * @param {Stamp} stamp
 */
export function dateline(stamp) {
  const days = stamp.time === null ? 0 : Math.floor((Date.now() / 1000 - stamp.time) / 86400);
  const age = days >= DAYS_UNTIL_OLD && badge("warn", `${counted(days, "day")} ago`);
  return html("span", "dateline", titleOf(stamp), age);
}

/** The tone and the title of each kind of judgement. */
export const JUDGEMENTS = {
  held: ["good", "Held"],
  known: ["good", "Only known failures"],
  proved_nothing: ["warn", "Proved nothing"],
  incomplete: ["warn", "Incomplete"],
  unreached: ["bad", "Probes not reached"],
  failed: ["bad", "Failed"],
};

/** @param {number} share */
export const percent = (share) => `${rough(Number((Math.abs(share) * 100).toFixed(1)))}%`;

/**
 * Columns in which no row has anything are left out. On a narrow screen each row is a block, in
 * which the cells name their columns.
 * @template Row
 * @param {[title: string, classes: string, cell: (row: Row) => Child][]} columns
 * @param {Row[]} rows
 */
export function tableOf(columns, rows) {
  const filled = columns
    .map(([title, classes, cell]) => ({ title, classes, cells: rows.map(cell) }))
    .filter(({ cells }) => cells.some(Boolean));
  const heads = filled.map(({ title, classes }) => html("th", classes, title));
  const lines = rows.map((_, row) =>
    html(
      "tr",
      {},
      ...filled.map(({ title, classes, cells }) =>
        html("td", { class: classes, "data-title": title }, cells[row]),
      ),
    ),
  );
  const head = html("thead", {}, html("tr", {}, ...heads));
  return html("div", "card table", html("table", {}, head, html("tbody", {}, ...lines)));
}

/**
 * @param {Child} title
 * @param {Child[]} figure
 * @param {Child[]} content
 */
export function chartCard(title, figure, content) {
  const caption = html("figcaption", {}, html("h3", {}, title), html("p", "figure", ...figure));
  return html("figure", "card chart", caption, ...content);
}
