import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { backgroundOf, folder, inBrowser, overflowsSideways, runProgram } from "./harness.js";

/** @import {Page} from "playwright-core" */

/**
 * @param {string} name
 * @param {string[]} words
 */
function pageOf(name, ...words) {
  runProgram("report-worlds", "replay", ...words, "--html", `${name}.html`);
  return `${name}.html`;
}

/**
 * @param {string} nodes
 * @param {string} lasts
 */
const crowd = (nodes, lasts) =>
  pageOf(
    `crowd-${nodes}-${lasts}`,
    ...["crowd", "--seed", "0", "--set", `nodes=${nodes}`, "--set", `lasts=${lasts}`],
  );

copyFileSync(new URL("every_fault.toml", import.meta.url), join(folder, "case.toml"));
const faulty = pageOf("faulty", "case.toml");
const fifty = crowd("51", "30ms");
// Its 120,000 steps are more than a page holds.
copyFileSync(new URL("long_run.toml", import.meta.url), join(folder, "long.toml"));
const long = pageOf("long", "long.toml");

/**
 * The page of the case, with some of its text replaced.
 * @param {string} name
 * @param {string} old
 * @param {string} replacement
 */
function editedCase(name, old, replacement) {
  const text = readFileSync(join(folder, "case.toml"), "utf8");
  writeFileSync(join(folder, `${name}.toml`), text.replace(old, replacement));
  return pageOf(name, `${name}.toml`);
}

/**
 * The page that a campaign writes for a bug of the program `hazards`.
 * @param {string} bug
 * @returns {string}
 */
function hazard(bug) {
  const briefly = ["--seeds", "50", "--fail-fast", "--jobs", "1", "--hang-limit", "200ms"];
  const json = runProgram("hazards", "run", "--bug", bug, ...briefly, "--out", bug, "--json");
  return JSON.parse(json.toString()).failures[0].page;
}

/**
 * Whether all of an element can be seen without scrolling.
 * @param {Page} page
 * @param {string} selector
 */
const isInSight = (page, selector) =>
  page
    .locator(selector)
    .last()
    .evaluate((node) => {
      const { left, top, bottom } = node.getBoundingClientRect();
      return [top + 2, bottom - 2].every((y) =>
        node.contains(document.elementFromPoint(left + 9, y)),
      );
    });

/** @param {Page} page */
const chosen = (page) => page.locator('.row[aria-selected="true"]').innerText();

/** @param {Page} page */
const rows = async (page) => (await page.locator(".row").allInnerTexts()).join("\n");

inBrowser({
  async "opens at the violation, with the law, the case and the command"(open) {
    const page = await open(faulty);
    assert.match(await page.innerText("#verdict"), /each put counts once[^]*put 7 once[^]*twice/);
    assert.match(await page.innerText("#verdict code"), /report-worlds replay case.toml$/);
    assert.match(await chosen(page), /server breaks/);
    await page.getByRole("button", { name: "Case", exact: true }).click();
    assert.match(await page.innerText("#case"), /Ack\/drop/);
  },

  async "draws the operations that a law cites as bars on their clients' lanes"(open) {
    const page = await open(pageOf("stale", "stale", "--seed", "0", "--set", "faults=off"));
    assert.deepEqual(await page.locator("#operations > b").allInnerTexts(), ["reader", "writer"]);
    const bars = page.locator("#operations button");
    const [fresh, stale, put] = await bars.evaluateAll((all) =>
      all.map((bar) => bar.getBoundingClientRect().toJSON()),
    );
    assert.ok(put.left < fresh.left && fresh.right < stale.left && stale.right < put.right);
    assert.equal(await page.locator("#drawing .involved").count(), 3);
    assert.equal(await page.locator("#drawing .involved.in-doubt").count(), 1);
    await bars.nth(1).click();
    assert.match(await chosen(page), /reader replies: get x gives <b>null/);
    await page.setViewportSize({ width: 390, height: 800 });
    assert.equal(await overflowsSideways(page), false);
  },

  async "draws every kind of fault"(open) {
    const page = await open(faulty, { viewport: { width: 1360, height: 2000 } });
    assert.deepEqual(await page.locator("#lanes button").allInnerTexts(), [
      ...["bystander-a", "bystander-b", "client", "server", "ledger", "watcher"],
    ]);
    for (const shape of [".message.told", ".lost", ".copy", ".down", ".paused", ".wall", ".call"]) {
      assert.ok(await page.locator(`#drawing ${shape}`).count(), shape);
    }
  },

  async "runs an arrow from its sender's lane to its receiver's"(open) {
    const page = await open(faulty);
    await page.locator("#story button", { hasText: "client → server" }).last().click();
    const [arrow, client, server, row] = await Promise.all(
      [
        "#drawing .chosen",
        "#lanes :text('client')",
        "#lanes :text('server')",
        "[aria-selected=true]",
      ].map((selector) => page.locator(selector).boundingBox()),
    );
    assert.ok(arrow && client && server && row);
    assert.ok(Math.abs(arrow.x - (client.x + client.width / 2)) < 9);
    assert.ok(Math.abs(arrow.x + arrow.width - (server.x + server.width / 2)) < 9);
    assert.ok(Math.abs(arrow.y + arrow.height - (row.y + row.height / 2)) < 9);
  },

  async "narrows to the causal slice, a node or a text"(open) {
    const page = await open(faulty);
    assert.ok(await page.locator(".row.unrelated", { hasText: "bystander" }).count());
    await page.getByRole("button", { name: "Causal slice" }).click();
    assert.doesNotMatch(await page.innerText("#run"), /bystander/);
    assert.match(await rows(page), /loses Ack\{7\}/);

    await page.locator("#lanes button", { hasText: "ledger" }).click();
    assert.doesNotMatch(await rows(page), /sends/);
    await page.keyboard.press("Escape");
    await page.fill("#search", "STOPS WAITING");
    assert.equal(await page.locator(".row").count(), 1);
    await page.fill("#search", "nothing says this");
    assert.match(await page.innerText("#shown"), /^0 of/);
  },

  async "shows a step's details on a click, and follows causes by key"(open) {
    const page = await open(faulty);
    await page.locator(".row", { hasText: "server receives Put{7}" }).last().click();
    assert.match(await page.innerText("#details"), /client sends Put\{7\}[^]*--break-at \d+/);
    for (const [key, text] of Object.entries({
      ArrowLeft: /client sends Put/,
      ArrowRight: /server receives Put/,
      j: /calls ledger.apply\(7\)/,
      p: /loses Ack/,
      Home: /starts/,
      v: /breaks/,
    })) {
      await page.keyboard.press(key);
      assert.match(await chosen(page), text, key);
    }
  },

  async "reaches any of 10,000 steps while drawing only a screenful"(open) {
    const page = await open(`${crowd("4", "12s")}#5000`);
    assert.match(await page.innerText("#shown"), /^1\d,\d{3} steps/);
    assert.match(await chosen(page), /^5000/);
    await page.locator("#scroller").evaluate((scroller) => scroller.scrollTo(0, 0));
    await page.locator("#step-1").waitFor();
    assert.ok((await page.locator("*").count()) < 1500);
  },

  async "stays small and usable with many nodes and more steps than it keeps"(open) {
    assert.ok(statSync(join(folder, long)).size < 8e6);
    const page = await open(long);
    assert.match(await page.innerText("#verdict"), /300 nodes[^]*This page holds/);
    assert.match(await chosen(page), /breaks/);
    assert.equal(await overflowsSideways(page), false);
  },

  async "says so when a step or a cause is not on the page, and counts every fault"(open) {
    const page = await open(`${long}#30000`);
    assert.match(await page.innerText("#details"), /Step 30000\s+not on this page[^]*After it/);
    assert.equal(await page.locator(".row[aria-selected=true]").count(), 0);
    await page.fill("#search", "#999,999");
    assert.match(await page.innerText("#details"), /The run has only [\d,]+ steps/);
    await page.fill("#search", "#30000");
    await page.locator("#details dt:text('After it') + dd button").click();
    assert.match(await page.innerText("#details"), /Cause\s+\d+: a step that this page does not/);

    const trace = runProgram("report-worlds", "replay", "long.toml", "--jsonl", "-").toString();
    const faults = trace.split('"fault":true').length - 1;
    assert.ok(faults > 0);
    assert.ok(
      (await page.innerText("#verdict")).includes(` ${faults.toLocaleString("en")} faults`),
    );
  },

  async "keeps the step and the filters in its address, for reload, Back and links"(open) {
    const page = await open(faulty);
    const seen = async () => [
      await rows(page),
      await page.innerText("#details"),
      await page.inputValue("#search"),
    ];
    const states = [await seen()];
    for (const act of [
      () => page.getByRole("button", { name: "Causal slice" }).click(),
      () => page.locator("#lanes button", { hasText: "client" }).click(),
      () => page.locator("#search").pressSequentially("put{7} & #"),
      () => page.locator("#story button").first().click(),
    ]) {
      await act();
      states.push(await seen());
    }
    const link = page.url();
    const last = states.pop();
    await page.reload();
    assert.deepEqual(await seen(), last);
    for (const state of states.reverse()) {
      await page.evaluate("new Promise((done) => { onhashchange = () => done(); history.back() })");
      assert.deepEqual(await seen(), state);
    }
    await open(link);
    assert.deepEqual(await seen(), last);
  },

  async "matches names and ids whole, all words of a filter, and arrows"(open) {
    const page = await open(`${fifty}#1&show=all&hidden`);
    /** @param {string} text */
    const found = async (text) => {
      await page.fill("#search", text);
      return (await page.locator(".row .what").allInnerTexts()).join("\n");
    };
    assert.match(await found("node-5"), /node-5 receives/);
    assert.doesNotMatch(await found("node-5"), /node-50/);
    assert.match(await found("node-5 heartbeat{2}"), /^(.*Heartbeat\{2\}.*\n?)+$/);
    for (const arrow of ["node-4 → node-5", "node-4->node-5 Heartbeat"]) {
      assert.match(await found(arrow), /^((node-4 sends .*node-5|node-5 receives .*node-4)\n?)+$/);
    }
    assert.equal(await found("node-5 → node-4"), "");
    assert.equal(await found('"receives node-4"'), "");
    await open(faulty);
    assert.equal(await found("0ms"), "");
    assert.match(await found("server → client Ack{7} is lost"), /loses Ack/);
  },

  async "walks from the violation back to an operation, and keeps the filters and the focus"(open) {
    const page = await open(faulty);
    await page.fill("#search", "breaks");
    assert.match(await page.innerText("#details"), /Goes back to\s+\d+: client begins put 7/);
    await page.locator("#details dt:text-is('Cause') + dd button").focus();
    while (await page.locator("#details dt:text-is('Cause')").count()) {
      const before = await chosen(page);
      await page.keyboard.press("Enter");
      assert.notEqual(await chosen(page), before);
    }
    assert.match(await chosen(page), /client begins put 7[^]*outside the filter/);
    assert.equal(await page.inputValue("#search"), "breaks");
    await page.keyboard.press("Escape");
    await page.getByRole("button", { name: "Causes" }).click();
    assert.match(
      await rows(page),
      /^\d+\s+[\d.]+\s+client begins put 7[^]*stops waiting[^]*breaks/,
    );
    assert.doesNotMatch(await rows(page), /Heartbeat/);
    await page.locator("#story button", { hasText: "watcher is down" }).click();
    assert.match(await page.innerText("#details"), /Depends on\s+\d+: watcher crashes/);
  },

  async "marks each decision of the case, and stops at as many faults as it counts"(open) {
    const slow = '"net/client>server/Put/latency #0: 7ms",\n]';
    const page = await open(`${editedCase("slow", "]", slow)}#1`);
    /** @param {string} key */
    const stops = async (key) => {
      const steps = new Set();
      await page.keyboard.press("Home");
      for (let before = -1; steps.size > before; steps.add(await chosen(page))) {
        before = steps.size;
        await page.keyboard.press(key);
      }
      return [...steps];
    };
    assert.ok(
      (await page.innerText("#verdict")).includes(
        `${(await stops("n")).length} faults · 7 decisions`,
      ),
    );
    assert.ok((await stops("d")).some((row) => /client sends Put[^]*7ms/.test(row)));
    await page
      .locator("#story button", { hasText: /client → server.*arrives late/ })
      .locator(".tag.decided")
      .click();
    assert.match(await page.innerText("#details"), /Decision\s+net\/client>server\/Put\/latency/);
    assert.equal(await page.locator("#drawing .message.decided.chosen").count(), 1);
    await page.getByRole("button", { name: "Case", exact: true }).click();
    await page.locator(".decision", { hasText: "Ack/drop" }).getByRole("button").click();
    assert.match(await chosen(page), /Ack\{7\}/);
    const [saved] = await Promise.all([
      page.waitForEvent("download"),
      page.getByText("Save it").click(),
    ]);
    assert.match(readFileSync(await saved.path(), "utf8"), /case_version[^]*Put\/latency/);
  },

  async "shows what a law cites, landmarks, and all effects of a step"(open) {
    const page = await open(pageOf("rivals", "rivals", "--seed", "0", "--set", "faults=off"));
    assert.match(await page.innerText("#story"), /first leads term 1[^]*the first of two leaders/);
    await page.locator("#verdict .citation button").click();
    assert.match(await chosen(page), /first leads term 1[^]*the first of two leaders/);
    assert.match(await page.innerText("#details"), /landmark[^]*Cited as/);
    assert.equal(await page.locator("#drawing .ring.cited").count(), 1);
    assert.equal(await page.locator("#drawing .mark.landmark").count(), 2);
    await page.getByText(/and \d+ more/).click();
    assert.equal(await page.locator("#details dt:text('Leads to') + dd button").count(), 10);
  },

  async "says what the terminal says of a case that fits the run no longer"(open) {
    const moved = await open(editedCase("moved", "Ack/drop #0", "Ack/drop #9"));
    assert.match(await moved.innerText("#verdict"), /Law broken[^]*the code has moved under it/);
    const unreached = await open(editedCase("unreached", "Ack/drop", "Nod/drop"));
    assert.match(await unreached.innerText("#verdict"), /Proved nothing[^]*never reached[^]*Nod/);
    assert.equal(await unreached.locator("#verdict .good").count(), 0);
    const other = await open(pageOf("other", "case.toml", "--bug", "throws"));
    assert.match(await other.innerText("#verdict"), /A different law broke[^]*digest [0-9a-f]{16}/);
  },

  async "fits a small laptop, and follows the chosen step in the story"(open) {
    const viewport = { width: 1366, height: 650 };
    const page = await open(faulty, { viewport });
    assert.ok(((await page.locator("#story").boundingBox())?.height ?? 0) > 300);
    assert.ok(await isInSight(page, "#story button"));
    await page.keyboard.press("Home");
    assert.ok(await isInSight(page, "#story li:first-child button"));

    await open(pageOf("stuck", "mail", "--seed", "1", "--set", "faults.loss=50%"), { viewport });
    assert.ok(await isInSight(page, "#verdict dt:text('Waiting') + dd li"));
    assert.equal(await page.locator("#drawing .rule.bad").count(), 1);
    assert.equal(await page.locator("#drawing .mark.bad").count(), 0, "no node broke the law");
  },

  async "reaches the chosen step's panel in a few presses of Tab, among 50 nodes"(open) {
    const page = await open(`${fifty}#60&show=all`);
    await page.locator("#search").focus();
    for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Tab");
    assert.equal(await page.locator("#details :focus").count(), 1);
    await page.locator("#lanes button").first().focus();
    for (const key of ["ArrowRight", "Enter"]) await page.keyboard.press(key);
    assert.equal(await page.innerText("#lanes [aria-pressed=true]:focus"), "node-1");
  },

  async "gives commands that work from any folder"(open) {
    const page = await open(faulty);
    assert.match(await page.innerText("#details code"), /^cd \S+ && gdb -ex run --args/);
    const command = await page.innerText("#verdict code");
    assert.match(
      `${spawnSync("sh", ["-c", command], { cwd: "/" }).stdout}`,
      /each put counts once/,
    );
  },

  async "shows a crash, with its calls and what it printed"(open) {
    const page = await open(hazard("abort"));
    assert.match(await page.innerText("#verdict"), /does not crash[^]*abort[^]*Backtrace/);
    assert.match(await page.innerText("#story li:last-child"), /server goes no further/);
    assert.match(await chosen(page), /server/);
    await open(hazard("exits"));
    await page.getByRole("button", { name: "Output" }).click();
    assert.match(await page.innerText("#output"), /goodbye/);
  },

  async "shows a hang, up to the step that never returns"(open) {
    const page = await open(hazard("loop"));
    assert.match(await page.innerText("#verdict"), /every step returns[^]*hang/);
    await page.keyboard.press("Home");
    await page.keyboard.press("v");
    assert.match(await page.innerText(".row.violation[aria-selected=true]"), /a put comes twice/);
  },

  async "shows nondeterminism, of which there is a case and no story"(open) {
    const page = await open(hazard("wall_clock"));
    assert.match(await page.innerText("main"), /a run repeats exactly[^]*replay[^]*case_version/);
    assert.equal(await page.locator("#run, #story, #details").filter({ visible: true }).count(), 0);
    assert.doesNotMatch(await page.innerText("main"), /NaN|undefined|0 steps/);
  },

  async "shows users' text as text"(open) {
    const page = await open(pageOf("markup", "markup", "--seed", "0"));
    for (const part of ["h1", "#verdict .facts", "#story", "#rows", "#details"]) {
      assert.match(await page.innerText(part), /<\/script><img src=x onerror="/, part);
    }
    assert.equal(await page.locator("img").count(), 0);
  },

  async "shows a run in which every law held"(open) {
    const page = await open(pageOf("held", "case.toml", "--bug", "none"));
    assert.match(await page.innerText("h1"), /Every law held/);
    assert.equal(await page.locator(".unrelated, .violation").count(), 0);
  },

  async "follows the system's theme until told otherwise, and fits a phone"(open) {
    const light = await backgroundOf(await open(faulty));
    const page = await open(faulty, { colorScheme: "dark", viewport: { width: 390, height: 800 } });
    assert.notEqual(await backgroundOf(page), light);
    assert.equal(await overflowsSideways(page), false);
    await page.click("#theme");
    assert.equal(await backgroundOf(page), light);
  },
});
