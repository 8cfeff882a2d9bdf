// What a reader needs first: did the latest night hold?

import { byId, html } from "../shared/dom.js";
import { compact, counted, duration, whole } from "../shared/format.js";
import { data, isPresent } from "./data.js";
import { JUDGEMENTS, dateline } from "./parts.js";

/** @import {Judgement, Night} from "./data.js" */

/** @type {Record<string, string>} */
const SIGNS = { bad: "✕", warn: "!", good: "✓", neutral: "–" };

const regressions = data.benchmarks.filter(({ regressed }) => regressed).length;
const untimed = data.benchmarkErrors.length;

/** @param {string} status */
const failuresThatAre = (status) => data.failures.filter((one) => one.status === status).length;

function benchmarkTrouble() {
  if (regressions > 0) return `${counted(regressions, "benchmark")} slowed`;
  return untimed > 0 ? `${counted(untimed, "benchmark")} did not run` : "";
}

/**
 * @param {Judgement} judgement
 */
function nightHeadline({ kind }) {
  const [tone, title] = JUDGEMENTS[kind];
  if (kind === "failed") {
    const failing = data.failures.filter((one) => isPresent(one) && !one.knownUntil);
    return [tone, counted(failing.length, "failure")];
  }
  if (tone !== "good") return [tone, title];
  const known = failuresThatAre("known");
  const held = kind === "known" ? `Only ${counted(known, "known failure")}` : "Every law held";
  return benchmarkTrouble() ? ["warn", `${held}, but ${benchmarkTrouble()}`] : [tone, held];
}

function measurementsHeadline() {
  if (benchmarkTrouble()) return ["warn", benchmarkTrouble()];
  if (data.benchmarks.some(({ current, points }) => current && points.length > 1)) {
    return ["good", "No benchmark slowed beyond its noise"];
  }
  return [
    "neutral",
    data.benchmarks.length > 0 ? "A first set of timings" : "No campaign to judge",
  ];
}

/** @param {Night} night */
function extentOf({ runs, events, simulated }) {
  const time = duration(simulated * 1e9);
  return `${counted(runs, "run")}, ${compact(events)} events, ${time} simulated.`;
}

export function showVerdict() {
  const night = data.nights.at(-1);
  const latest = night ?? data.benchmarkRuns.at(-1) ?? data.scores.at(-1);
  const { judgement } = data;
  const [tone, headline] = judgement ? nightHeadline(judgement) : measurementsHeadline();
  document.title = `${headline} · derail`;

  /** @type {[label: string, count: number, tone: string, section: string][]} */
  const tallies = [];
  if (night) {
    tallies.push(
      ["New", failuresThatAre("new"), "bad", "failures"],
      ["Still there", failuresThatAre("still"), "warn", "failures"],
      ["Gone", failuresThatAre("gone"), "good", "failures"],
      ["Unreached probes", night.probes - night.reached, "warn", "scenarios"],
    );
    const [known, unchecked] = ["known", "unchecked"].map(failuresThatAre);
    if (known > 0) tallies.push(["Known", known, "neutral", "failures"]);
    if (unchecked > 0) tallies.push(["Not run again", unchecked, "warn", "failures"]);
  }
  if (data.benchmarks.length > 0) tallies.push(["Regressions", regressions, "bad", "benchmarks"]);
  if (untimed > 0) tallies.push(["Not timed", untimed, "warn", "benchmarks"]);
  const links = tallies.map(([label, count, colour, section]) =>
    html(
      "a",
      count > 0 ? { href: `#${section}`, class: colour } : "neutral",
      html("b", {}, whole(count)),
      label,
    ),
  );

  byId("verdict").classList.add(tone);
  byId("verdict").append(
    html("span", { class: "sign", "aria-hidden": "true" }, SIGNS[tone]),
    html(
      "div",
      "words",
      html("h1", {}, headline),
      judgement?.reason ? html("p", "reason", judgement.reason) : null,
      latest ? html("p", {}, dateline(latest)) : null,
      night ? html("p", "halted", extentOf(night)) : null,
    ),
    html("nav", {}, ...links),
  );
}
