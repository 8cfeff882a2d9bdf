// A browser, a scratch folder and derail's test programs, for one file of tests.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import {Page, ViewportSize} from "playwright-core" */

const programs = process.env.DERAIL_TEST_PROGRAMS ?? "../../build/tests";

export const folder = mkdtempSync(join(tmpdir(), "derail-pages-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/** @param {string} program A name among the test programs, or a whole path. */
export const pathOf = (program) =>
  resolve(fileURLToPath(new URL(programs, import.meta.url)), program);

/**
 * Runs a test program in the scratch folder. Any verdict is fine, but bad usage is an error.
 * @param {string} program
 * @param {string[]} words
 */
export function runProgram(program, ...words) {
  const result = spawnSync(pathOf(program), words, { cwd: folder, maxBuffer: 1 << 26 });
  assert.ok([0, 1, 4].includes(result.status ?? -1), `${result.error ?? result.stderr}`);
  return result.stdout;
}

/** @param {string} program On the PATH. */
export const whereIs = (program) =>
  execFileSync("sh", ["-c", `command -v ${program}`])
    .toString()
    .trim();

/** @param {string} file In the scratch folder. It may end in a fragment. */
export const urlOf = (file) => new URL(file, pathToFileURL(`${folder}/`)).href;

/** @typedef {{viewport?: ViewportSize, colorScheme?: "light" | "dark"}} Screen */
/** @typedef {(file: string, screen?: Screen) => Promise<Page>} Open */

/**
 * The tests share one tab, since a new one costs more than most tests. Every test also fails on a
 * script's error, and on any request that leaves the disk.
 * @param {Record<string, (open: Open) => Promise<void>>} tests
 */
export function inBrowser(tests) {
  test("in Chromium", async (suite) => {
    // No name resolves, so the browser itself cannot call anyone either.
    const args = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"];
    const browser = await chromium.launch({ executablePath: whereIs("chromium"), args });
    suite.after(() => browser.close());
    const page = await browser.newPage({ offline: true });
    /** @type {string[]} */
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (line) => line.type() === "error" && problems.push(line.text()));
    page.on("request", (sent) => /^(file|blob):/.test(sent.url()) || problems.push(sent.url()));

    /** @type {Open} */
    const open = async (file, screen = {}) => {
      await page.setViewportSize(screen.viewport ?? { width: 1360, height: 860 });
      await page.emulateMedia({ colorScheme: screen.colorScheme ?? "light" });
      // There is no response if only the fragment changed, and the old page is still there.
      if (!(await page.goto(urlOf(file)))) await page.reload();
      return page;
    };
    for (const [name, body] of Object.entries(tests)) {
      await suite.test(name, async () => {
        problems.length = 0;
        await body(open);
        await page.evaluate("localStorage.clear()");
        assert.deepEqual(problems, []);
      });
    }
  });
}

/** @param {Page} page */
export const overflowsSideways = (page) =>
  page.evaluate(() => document.documentElement.scrollWidth > innerWidth);

/** @param {Page} page */
export const backgroundOf = (page) =>
  page.evaluate(() => getComputedStyle(document.body).backgroundColor);
