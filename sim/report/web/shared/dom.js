// Building elements. Strings become text nodes, so nothing a user wrote is ever parsed as markup.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} node
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function populate(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  for (const child of children) if (child) node.append(child);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  return populate(document.createElement(tag), named, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return populate(node, attributes, children);
}

/** @param {string} id */
export function byId(id) {
  const node = document.getElementById(id);
  if (!node) throw new Error(`the page has no #${id}`);
  return node;
}

/** The JSON that derail put into the page. */
export function pageData() {
  return JSON.parse(byId("data").textContent ?? "");
}

/**
 * @param {Attributes | string} attributes
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(attributes, action, ...children) {
  const node = html("button", attributes, ...children);
  node.addEventListener("click", action);
  return node;
}

/**
 * Lets a long name wrap after its separators, and so not inside a word or a number.
 * @param {string} name
 */
export const breakable = (name) =>
  html("span", {}, ...name.split(/(?<=[/_])/).flatMap((part) => [part, html("wbr")]));

/**
 * A page that came over plain HTTP has no `navigator.clipboard`, but can copy what is selected.
 * @param {HTMLElement} node
 * @returns {Promise<boolean>} If false, the text is left selected for the reader to copy.
 */
async function copyText(node) {
  getSelection()?.selectAllChildren(node);
  try {
    await navigator.clipboard.writeText(node.textContent ?? "");
    return true;
  } catch {
    return document.execCommand("copy");
  }
}

/** @param {string} command */
export function commandLine(command) {
  // Each word is a box, so that a line does not break inside an option.
  const words = command.split(/( )/).map((word) => (word === " " ? word : breakable(word)));
  const code = html("code", {}, ...words);
  const copy = async () => {
    control.textContent = (await copyText(code)) ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (control.textContent = "Copy"), 2500);
  };
  const control = button({ class: "button", "aria-live": "polite" }, copy, "Copy");
  return html("div", "command", code, control);
}

/**
 * A list of terms and values, without those that have no value.
 * @param {[term: string, value: Child, tone?: string][]} entries
 */
export function facts(entries) {
  const rows = entries.flatMap(([term, value, tone]) =>
    value ? [html("dt", {}, term), html("dd", tone ?? "", value)] : [],
  );
  return html("dl", "facts", ...rows);
}

/**
 * Fills `group` with buttons of which one is pressed.
 * @template T
 * @param {HTMLElement} group
 * @param {[value: T, label: string][]} choices
 * @param {(value: T) => void} choose
 * @returns {(value: T) => void} Shows which one is.
 */
export function switchOf(group, choices, choose) {
  const buttons = choices.map(([value, label]) => button({}, () => choose(value), label));
  group.replaceChildren(...buttons);
  return (chosen) =>
    buttons.forEach((node, i) => node.setAttribute("aria-pressed", `${choices[i][0] === chosen}`));
}
