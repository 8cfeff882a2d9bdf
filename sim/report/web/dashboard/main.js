import { byId, switchOf } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { followTheme } from "../shared/theme.js";
import { showBenchmarks } from "./benchmarks.js";
import { redrawCharts } from "./charts.js";
import { data, dateOf } from "./data.js";
import { showFailures } from "./failures.js";
import { showScores } from "./scores.js";
import { showTrends } from "./trends.js";
import { showVerdict } from "./verdict.js";

const RANGES = [14, 30, 90];

function offerRanges() {
  const longest = Math.max(data.nights.length, data.benchmarkRuns.length);
  /** @type {[number, string][]} */
  const choices = RANGES.filter((count) => count < longest).map((count) => [
    count,
    `Last ${count}`,
  ]);
  const press = switchOf(byId("range"), [...choices, [Infinity, "All"]], (count) => {
    press(count);
    redrawCharts(count);
  });
  press(Infinity);
  byId("range").hidden = choices.length === 0;
}

function showExtent() {
  const stamps = data.nights.length > 0 ? data.nights : data.benchmarkRuns;
  if (stamps.length === 0) return;
  const dates = new Set([dateOf(stamps[0]), dateOf(stamps[stamps.length - 1])]);
  const count = counted(stamps.length, stamps === data.nights ? "night" : "benchmark run");
  byId("extent").textContent = `· ${count}, ${[...dates].join(" to ")}`;
}

followTheme(() => redrawCharts());
offerRanges();
showExtent();
showVerdict();
showFailures();
showTrends();
showBenchmarks();
showScores();
redrawCharts();
