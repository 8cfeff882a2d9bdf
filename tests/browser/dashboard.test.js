import assert from "node:assert/strict";
import { appendFileSync, copyFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  backgroundOf,
  folder,
  inBrowser,
  overflowsSideways,
  pathOf,
  runProgram,
} from "./harness.js";

/** @import {Page} from "playwright-core" */

const MARKUP = `</script><img src=x onerror="alert('1')">`;

/** @param {string[]} words */
const derail = (...words) => runProgram("report-worlds", ...words);

/** @param {number} nights */
function history(nights) {
  writeFileSync(join(folder, `${nights}.html`), runProgram("report-history", `${nights}`));
  return `${nights}.html`;
}

/**
 * @param {string} name
 * @param {object} contents
 */
function jsonFile(name, contents) {
  writeFileSync(join(folder, name), JSON.stringify(contents));
  return name;
}

/**
 * How many points each chart has.
 * @param {Page} page
 * @returns {Promise<number[]>}
 */
const chartLengths = (page) =>
  page.evaluate("Object.values(Chart.instances).map((chart) => chart.data.labels.length)");

/**
 * @param {Page} page
 * @param {string} status
 */
const lawsThatAre = (page, status) => page.locator(`[data-status=${status}] h3`).allInnerTexts();

const rebuilt = join(folder, "rebuilt");
copyFileSync(pathOf("report-worlds"), rebuilt);
appendFileSync(rebuilt, "another build");

// Two real nights of two builds in one folder, whose name means something else in a URL.
const nights = "site/nights #1?";
const briefly = ["--seeds", "500", "--jobs", "1", "--out", nights];
const only = (/** @type {string} */ fault) => ["--set", "faults=off", "--set", fault];
derail("run", "mail", "markup", ...briefly, "--label", "first", ...only("faults.loss=20%"));
runProgram(
  rebuilt,
  "run",
  "mail",
  "markup",
  "takeover",
  ...briefly,
  "--label",
  MARKUP,
  ...only("faults.pause=3"),
);
derail("report", nights, "--out", "site/pages/index.html");
renameSync(join(folder, "site"), join(folder, "moved"));

inBrowser({
  async "tells new failures from those still there and those gone"(open) {
    const page = await open("moved/pages/index.html");
    assert.equal(await page.innerText("h1"), "2 failures");
    assert.match(`${await lawsThatAre(page, "new")}`, /^one leader/);
    assert.match(`${await lawsThatAre(page, "still")}`, /^<\/script><img/);
    assert.match(`${await lawsThatAre(page, "gone")}`, /^all mail arrives/);
    assert.match(await page.innerText("[data-status=new] code"), /replay 'site.*\.toml'$/);
    assert.ok((await page.innerText("#verdict")).includes(MARKUP));
    assert.equal(await page.locator("img").count(), 0);
  },

  async "shows the stored verdict, and is green only if that passes"(open) {
    const known = 'scenario = "mail"\nlaw = "all mail arrives"\nuntil = 9999-12-31';
    writeFileSync(join(folder, "known.toml"), `[old]\n${known}`);
    const calm = "--seeds 20 --set faults=off";
    const lossy = "mail --seeds 20 --set faults.loss=20%";
    /** @type {[string[], string, RegExp][]} */
    const histories = [
      [[`counter ${calm}`], "good", /Every law held/],
      [[`${lossy} --known known.toml`], "good", /Only 1 known failure[^]*0\s+New/],
      [[`counter ${calm} --shard 1/2`], "warn", /Incomplete\s+shard 0\/2 is missing/],
      [[`idle ${calm}`], "warn", /Proved nothing\s+idle: nothing happened/],
      [[`takeover ${calm} --fail-unreached`], "bad", /Probes not reached[^]*a third node leads/],
      [[lossy, `mail ${calm}`], "bad", /1 failure\s+an earlier campaign[^]*0\s+Gone/],
    ];
    for (const [index, [campaigns, tone, text]] of histories.entries()) {
      const out = `verdict-${index}`;
      for (const line of campaigns) derail("run", ...line.split(" "), "--jobs", "1", "--out", out);
      derail("report", out, "--out", `${out}.html`);
      const page = await open(`${out}.html`);
      assert.match(await page.innerText(`#verdict.${tone}`), text);
    }
  },

  async "links to failure pages wherever the folders are moved together"(open) {
    const page = await open("moved/pages/index.html");
    await page.locator("[data-status=new]").getByText("Failure page").click();
    assert.match(await page.innerText("h1:has(.badge)"), /one leader/);
  },

  async "charts 365 nights, or the latest of them"(open) {
    const page = await open(history(365));
    assert.deepEqual(await chartLengths(page), [...Array(8).fill(365), 54]);
    await page.getByRole("button", { name: "Last 30" }).click();
    assert.deepEqual(await chartLengths(page), Array(9).fill(30));
    await page.getByText("gone earlier").click();
    await page.locator("[data-status=old]").first().waitFor();
  },

  async "flags a regression, and charts the benchmark that is clicked"(open) {
    const page = await open(history(20));
    const flagged = page.locator("#benchmarks tr", { hasText: "Regression" });
    assert.match(await flagged.innerText(), /^engine\/store_calls/);
    await page.getByRole("button", { name: "pingpong/derail" }).click();
    assert.equal(await page.locator("#benchmarks h3").last().innerText(), "pingpong/derail");
    assert.match(await page.innerText("#scores tbody tr"), /torn_cursor[^]*aimed[^]*5 of 5/);
  },

  async "needs nothing but a benchmark file"(open) {
    const benchmarks = [
      { name: "hold/derail/64", cpu_time: 20 },
      { name: "hold/ns3/64", cpu_time: 0.15, time_unit: "us" },
      { name: MARKUP, cpu_time: 1 },
      { name: "command/list/manual_time", real_time: 45, time_unit: "ms", peak_bytes: 8.5e6 },
    ];
    derail("report", "--bench", jsonFile("bench.json", { benchmarks }), "--out", "bench.html");
    const page = await open("bench.html");
    assert.match(await page.innerText("#benchmarks tbody tr"), /20 ns[^]*7.5× ns-3/);
    assert.ok((await page.innerText("#benchmarks")).includes(MARKUP));
    assert.match(await page.innerText("#benchmarks"), /command\/list\s+45 ms[^]*8.5 MB/);
    assert.equal(
      await page.locator("#failures, #trends, #scores").filter({ visible: true }).count(),
      0,
    );
  },

  async "needs nothing but a score file"(open) {
    const bugs = [{ name: MARKUP, found: 0, trials: 3, median_cpu_seconds: null }];
    derail("report", "--score", jsonFile("score.json", { bugs }), "--out", "score.html");
    const text = await (await open("score.html")).innerText("main");
    assert.ok(text.includes(MARKUP) && text.includes("0 of 3"));
    assert.doesNotMatch(text, /NaN|undefined|Infinity/);
  },

  async "shows one night in both themes, and fits a phone"(open) {
    const file = history(1);
    const light = await backgroundOf(await open(file));
    const page = await open(file, { colorScheme: "dark", viewport: { width: 390, height: 800 } });
    assert.notEqual(await backgroundOf(page), light);
    assert.equal(await overflowsSideways(page), false);
    assert.doesNotMatch(await page.innerText("main"), /NaN|undefined|Infinity/);
    const tickColour = "Object.values(Chart.instances)[0].options.scales.x.ticks.color";
    const dark = await page.evaluate(tickColour);
    await page.click("#theme");
    assert.notEqual(await page.evaluate(tickColour), dark);
  },
});
