// What a reader needs first: did the latest night hold?

import { byId, html } from "../shared/dom.js";
import { compact, counted, duration, whole } from "../shared/format.js";
import { data, titleOf } from "./data.js";

/** @import {Night} from "./data.js" */

/** @type {Record<string, string>} */
const SIGNS = { bad: "✕", warn: "!", good: "✓", neutral: "–" };

const regressions = data.benchmarks.filter(({ regressed }) => regressed).length;

/** @param {string} status */
const failuresThatAre = (status) => data.failures.filter((one) => one.status === status).length;

/** @param {Night} night */
function judgeNight({ causes, known, finished, runs }) {
  if (causes > 0) return ["bad", counted(causes, "failure")];
  if (runs === 0) return ["warn", "Nothing was run"];
  if (!finished) return ["warn", "Unfinished, with no new failure so far"];
  const held = known > 0 ? `Only ${counted(known, "known failure")}` : "Every law held";
  if (regressions > 0) return ["warn", `${held}, but ${counted(regressions, "benchmark")} slowed`];
  return ["good", held];
}

function judgeMeasurements() {
  if (regressions > 0) return ["warn", `${counted(regressions, "benchmark")} slowed`];
  if (data.benchmarkErrors.length > 0) return ["warn", "Some benchmarks did not run"];
  if (data.benchmarks.some(({ points }) => points.length > 1)) {
    return ["good", "No benchmark slowed beyond its noise"];
  }
  return [
    "neutral",
    data.benchmarks.length > 0 ? "A first set of timings" : "No campaign to judge",
  ];
}

/** @param {Night} night */
function extentOf({ runs, events, simulated, finished, missingShards }) {
  const work = `${counted(runs, "run")}, ${compact(events)} events, ${duration(simulated * 1e9)}`;
  const gap = missingShards.length > 0 ? ` Missing shards: ${missingShards.join(", ")}.` : "";
  return `${work} simulated.${gap || (finished ? "" : " The campaign did not finish.")}`;
}

export function showVerdict() {
  const night = data.nights.at(-1);
  const latest = night ?? data.benchmarkRuns.at(-1) ?? data.scores.at(-1);
  const [tone, headline] = night ? judgeNight(night) : judgeMeasurements();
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
  }
  if (data.benchmarks.length > 0) tallies.push(["Regressions", regressions, "bad", "benchmarks"]);
  const links = tallies.map(([label, count, colour, section]) =>
    html(
      "a",
      { href: `#${section}`, class: count > 0 ? colour : "neutral" },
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
      latest ? html("p", {}, titleOf(latest)) : null,
      night ? html("p", "muted", extentOf(night)) : null,
    ),
    html("nav", {}, ...links),
  );
}
