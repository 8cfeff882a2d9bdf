// Each cause of failure: new, still there or gone.

import { commandLine, facts, html } from "../shared/dom.js";
import { counted, whole } from "../shared/format.js";
import { data, dateOf, isPresent, titleOf } from "./data.js";
import { badge, fillSection } from "./parts.js";

/** @import {Failure} from "./data.js" */

const STRIP_NIGHTS = 30;
const STATUSES = {
  new: ["bad", "New"],
  still: ["warn", "Still there"],
  known: ["neutral", "Known"],
  unchecked: ["neutral", "Not run again"],
  gone: ["good", "Gone"],
  old: ["neutral", "Gone"],
};

/**
 * A name with `#`, `?` or `:` in it stays a relative path.
 * @param {string | null} path
 * @param {string} text
 */
const fileLink = (path, text) =>
  path && html("a", { href: path.split("/").map(encodeURIComponent).join("/") }, text);

/** @param {Failure} failure */
function strip({ nights }) {
  const first = Math.max(0, data.nights.length - STRIP_NIGHTS);
  const cells = data.nights
    .slice(first)
    .map((night, i) =>
      html("i", { class: nights.includes(first + i) ? "seen" : "", title: titleOf(night) }),
    );
  const label = `Seen in ${nights.length} of ${counted(data.nights.length, "night")}`;
  return html("div", { class: "strip", role: "img", "aria-label": label }, ...cells);
}

/** @param {Failure} failure */
function whenSeen({ status, nights, since, missed }) {
  const [first, start, last] = [nights[0], since, nights[nights.length - 1]].map((night) =>
    dateOf(data.nights[night]),
  );
  if (missed) return `last seen ${last}, in this same build`;
  if (status === "new") return nights.length > 1 ? `back; first seen ${first}` : "";
  if (status !== "still" && status !== "known") return `last seen ${last}`;
  return since === nights[0] ? `since ${start}` : `since ${start}; first seen ${first}`;
}

/** @param {Failure} failure */
function entry(failure) {
  const [tone, status] = STATUSES[failure.status];
  const context = [
    failure.bug ? `${failure.scenario} with the planted bug ${failure.bug}` : failure.scenario,
    failure.failsWithoutBug && "it fails without that bug too",
    failure.settings,
    failure.count > failure.runs
      ? counted(failure.count, "run")
      : `${whole(failure.count)} of ${counted(failure.runs, "run")}`,
    failure.caseFile
      ? `a case of ${counted(failure.decisions, "decision")}`
      : "no case, and its seed replays only in the build that found it",
    whenSeen(failure),
  ];
  const title = html(
    "h3",
    {},
    failure.law,
    failure.cause && html("span", "halted", `: ${failure.cause}`),
    failure.knownUntil && badge("neutral", `Known until ${failure.knownUntil}`),
  );
  const values = facts([
    ["Expected", failure.expected],
    ["Actual", failure.actual],
  ]);
  return html(
    "li",
    { class: `failure ${tone}`, "data-status": failure.status },
    html("div", {}, badge(tone, status)),
    html(
      "div",
      "about",
      title,
      html("p", "halted", context.filter(Boolean).join(" · ")),
      isPresent(failure) && values,
      failure.replay && commandLine(failure.replay),
    ),
    html(
      "div",
      "beside",
      data.nights.length > 1 && strip(failure),
      html("p", {}, fileLink(failure.page, "Failure page"), fileLink(failure.caseFile, "Case")),
    ),
  );
}

export function showFailures() {
  if (data.failures.length === 0) return;
  const recent = data.failures.filter(({ status }) => status !== "old");
  const old = data.failures.filter(({ status }) => status === "old");
  const earlier = html("details", {}, html("summary", {}, `${whole(old.length)} gone earlier`));
  earlier.addEventListener("toggle", () => earlier.append(html("ul", "card", ...old.map(entry))), {
    once: true,
  });
  fillSection(
    "failures",
    recent.length > 0 && html("ul", "card", ...recent.map(entry)),
    old.length > 0 && earlier,
  );
}
