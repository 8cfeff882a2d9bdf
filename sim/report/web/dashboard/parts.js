// Pieces that several sections use.

import { byId, html } from "../shared/dom.js";
import { rough } from "../shared/format.js";

/** @import {Child} from "../shared/dom.js" */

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

/** @param {number} share */
export const percent = (share) => `${rough(Number((Math.abs(share) * 100).toFixed(1)))}%`;

/**
 * @template Row
 * @param {[title: string, classes: string, cell: (row: Row) => Child][]} columns
 * @param {Row[]} rows
 */
export function tableOf(columns, rows) {
  const heads = columns.map(([title, classes]) => html("th", classes, title));
  /** @param {Row} row */
  const cells = (row) => columns.map(([, classes, cell]) => html("td", classes, cell(row)));
  const body = html("tbody", {}, ...rows.map((row) => html("tr", {}, ...cells(row))));
  return html(
    "div",
    "card table",
    html("table", {}, html("thead", {}, html("tr", {}, ...heads)), body),
  );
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
