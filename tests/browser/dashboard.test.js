import assert from "node:assert/strict";
import {
  appendFileSync,
  copyFileSync,
  mkdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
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

/**
 * Writes a dashboard of files of benchmarks or scores, made on successive days.
 * @param {string} name
 * @param {object[]} files
 */
function measured(name, ...files) {
  const names = files.map((contents, i) => {
    const date = `2020-01-0${i + 1}`;
    return jsonFile(`${name}-${i}.json`, { date, ...contents });
  });
  derail("report", ...names, "--out", `${name}.html`);
  return `${name}.html`;
}

/** @param {string} program */
function rebuilt(program) {
  const copy = join(folder, `rebuilt-${program}`);
  copyFileSync(pathOf(program), copy);
  appendFileSync(copy, "another build");
  return copy;
}

// Two real nights of two builds in one folder, whose name means something else in a URL.
const nights = "site/nights #1?";
const briefly = ["--seeds", "40", "--jobs", "1", "--out", nights, "--label"];
process.env.BROKEN = "1";
runProgram("hazards", "run", "sound", ...briefly, "first");
derail("run", "markup", "mail", ...briefly, "first");
delete process.env.BROKEN;
runProgram(rebuilt("hazards"), "run", "sound", ...briefly, MARKUP);
runProgram(rebuilt("report-worlds"), "run", "markup", "takeover", ...briefly, MARKUP);
derail("report", nights, "--out", "site/index.html");
renameSync(join(folder, "site"), join(folder, "moved"));
const twentyNights = history(20);

inBrowser({
  async "tells new failures from those still there and those gone"(open) {
    const page = await open("moved/index.html");
    assert.equal(await page.innerText("h1"), "2 failures");
    assert.match(`${await lawsThatAre(page, "new")}`, /^one leader/);
    assert.match(`${await lawsThatAre(page, "still")}`, /^<\/script><img/);
    assert.match(`${await lawsThatAre(page, "gone")}`, /^each put counts once/);
    assert.match(`${await lawsThatAre(page, "unchecked")}`, /^all mail arrives/);
    assert.match(await page.innerText("#verdict"), /1\s+Not run again/);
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
      [[lossy, `mail ${calm}`], "bad", /1 failure\s+mail: "all mail arrives" broke[^]*0\s+Gone/],
      [[lossy, `mail ${calm} --label later`], "bad", /1 failure\s+an earlier campaign[^]*0\s+Gone/],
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
    const page = await open("moved/index.html");
    await page.locator("[data-status=new]").getByText("Failure page").click();
    assert.match(await page.innerText("h1:has(.badge)"), /one leader/);
  },

  async "brings along the files that lie outside its folder, or behind a symbolic link"(open) {
    derail("run", "markup", "--seeds", "1", "--jobs", "1", "--out", "elsewhere");
    mkdirSync(join(folder, "public"));
    symlinkSync("../elsewhere", join(folder, "public/linked"));
    derail("report", "elsewhere", "--out", "public/outside.html");
    derail("report", "public/linked", "--out", "public/linked.html");
    rmSync(join(folder, "elsewhere/cases"), { recursive: true });
    for (const file of ["public/outside.html", "public/linked.html"]) {
      const page = await open(file);
      await page.getByText("Failure page").click();
      assert.match(await page.innerText("h1:has(.badge)"), /Law broken/);
    }

    derail("report", "elsewhere", "--out", "deleted.html");
    const page = await open("deleted.html");
    assert.match(await page.innerText(".failure"), /no case[^]*replay markup --seed 0/);
    assert.equal(await page.locator(".failure a").count(), 0);
  },

  async "copies a command without the clipboard that plain HTTP lacks, or says how to"(open) {
    const page = await open(twentyNights);
    await page.evaluate(`delete Navigator.prototype.clipboard;
      document.oncopy = () => { window.copied = getSelection().toString() }`);
    const [first, second] = await page.locator(".command").all();
    await first.getByText("Copy").click();
    await first.getByText("Copied").waitFor();
    assert.equal(await page.evaluate("copied"), await first.locator("code").textContent());
    await page.evaluate("void (document.execCommand = () => false)");
    await second.getByText("Copy").click();
    await second.getByText("Press Ctrl+C").waitFor();
  },

  async "lets no old figure pass for a current one"(open) {
    /** @type {(name: string, time: number) => object} */
    const timing = (name, time) => ({ name, cpu_time: time });
    const before = [timing("hold/derail", 40), timing("hold/ns3", 200), timing("sort", 77)];
    const now = [timing("hold/derail", 20), { name: "sort", error_occurred: true }];
    const page = await open(measured("stale", { benchmarks: before }, { benchmarks: now }));
    assert.match(await page.innerText("#verdict.warn"), /1 benchmark did not run/);
    const text = await page.innerText("#benchmarks");
    assert.match(text, /hold\/derail\s+2× as fast\s+20 ns/);
    assert.match(text, /sort\s+Not timed\s+was 77 ns on 2020-01-01/);
    assert.match(text, /last compared 2020-01-01/);
    assert.doesNotMatch(text, /5×/);
    assert.match(await page.innerText("#verdict"), /\d days ago/);
  },

  async "keeps the scores of each scenario, and gives no time for a bug that was missed"(open) {
    /** @type {(name: string, found: number, seconds: number) => object} */
    const score = (name, found, seconds) => ({
      bugs: [{ name, scenario: `of-${name}`, found, trials: 5, median_cpu_seconds: seconds }],
    });
    const files = [score("easy", 5, 0.002), score("rare", 1, 10), score("unseen", 0, 2930)];
    const text = await (await open(measured("scores", ...files))).innerText("#scores");
    assert.match(text, /unseen\s+Not found in 48.8 min[^]*rare\s+over 10 s[^]*easy\s+2 ms/);
    assert.match(text, /of-easy\s+default\s+2020-01-01/);
  },

  async "fits a phone, with every answer in sight and no name broken inside a word"(open) {
    const page = await open(history(100), { viewport: { width: 360, height: 800 } });
    assert.equal(await overflowsSideways(page), false);
    const outside = await page
      .locator(".bar button, td")
      .evaluateAll(
        (all) => all.filter((node) => node.getBoundingClientRect().right > innerWidth).length,
      );
    assert.equal(outside, 0);
    await page.addStyleTag({ content: "td.name button { width: 110px }" });
    const linesOfNumber = await page.getByText("hold/derail/65536").evaluate((name) => {
      const range = document.createRange();
      range.selectNode(name.lastChild?.previousSibling ?? name);
      return range.getClientRects().length;
    });
    assert.equal(linesOfNumber, 1);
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
    const page = await open(twentyNights);
    const flagged = page.locator("#benchmarks tr", { hasText: "Regression" });
    assert.match(await flagged.innerText(), /^engine\/store_calls/);
    await page.getByRole("button", { name: "pingpong/derail" }).click();
    assert.equal(await page.locator("#benchmarks h3").last().innerText(), "pingpong/derail");
    assert.match(await page.innerText("#scores tbody tr"), /torn_cursor[^]*5 of 5[^]*aimed/);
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

  async "shows one night in both themes, and keeps the one chosen"(open) {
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
    await page.reload();
    assert.equal(await backgroundOf(page), light);
  },
});
