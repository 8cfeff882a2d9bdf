import assert from "node:assert/strict";
import { copyFileSync, statSync } from "node:fs";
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
    assert.equal(await page.locator("#drawing .cited").count(), 3);
    assert.equal(await page.locator("#drawing .cited.in-doubt").count(), 1);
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
    await page.fill("#search", "GIVES UP");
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
    const file = crowd("300", "3s");
    assert.ok(statSync(join(folder, file)).size < 8e6);
    const page = await open(file);
    assert.match(await page.innerText("#verdict"), /300 nodes[^]*This page holds/);
    assert.match(await chosen(page), /breaks/);
    assert.equal(await overflowsSideways(page), false);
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
