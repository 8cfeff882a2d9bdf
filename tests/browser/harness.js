// A browser, a scratch folder and derail's test programs, for one file of tests.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import {BrowserContextOptions, Page} from "playwright-core" */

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

/** @typedef {(file: string, options?: BrowserContextOptions) => Promise<Page>} Open */

/**
 * Every test also fails on a script's error, and on any request that leaves the disk.
 * @param {Record<string, (open: Open) => Promise<void>>} tests
 */
export function inBrowser(tests) {
  test("in Chromium", async (suite) => {
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
    const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
    suite.after(() => browser.close());
    for (const [name, body] of Object.entries(tests)) {
      await suite.test(name, async (current) => {
        /** @type {string[]} */
        const problems = [];
        await body(async (file, options) => {
          const viewport = { width: 1360, height: 860 };
          const page = await browser.newPage({ viewport, offline: true, ...options });
          current.after(() => page.close());
          page.on("pageerror", (error) => problems.push(error.message));
          page.on("console", (line) => line.type() === "error" && problems.push(line.text()));
          page.on("request", (sent) => sent.url().startsWith("file:") || problems.push(sent.url()));
          await page.goto(new URL(file, pathToFileURL(`${folder}/`)).href);
          return page;
        });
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
