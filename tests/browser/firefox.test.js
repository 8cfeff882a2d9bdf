// Both pages in Firefox. Playwright cannot drive Debian's build, so this speaks Marionette, in
// which each message is a length, a colon and JSON.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { folder, runProgram, urlOf, whereIs } from "./harness.js";

/** @import {Socket} from "node:net" */
/** @import {TestContext} from "node:test" */

// It takes any free port on loopback, and looks up no name, so it can call no one.
const PREFERENCES = {
  "marionette.port": 0,
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.trr.mode": 5,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "dom.ipc.processPrelaunch.enabled": false,
};

/** @param {Socket} socket */
async function* messagesFrom(socket) {
  let bytes = Buffer.alloc(0);
  for await (const chunk of socket) {
    bytes = Buffer.concat([bytes, chunk]);
    for (let colon; (colon = bytes.indexOf(":")) > 0; ) {
      const end = colon + 1 + Number(bytes.subarray(0, colon));
      if (bytes.length < end) break;
      yield JSON.parse(bytes.subarray(colon + 1, end).toString());
      bytes = bytes.subarray(end);
    }
  }
}

/**
 * Starts Firefox for one test, and gives the function that sends it a WebDriver command.
 * @param {TestContext} context
 */
async function startFirefox(context) {
  const profile = join(folder, "firefox");
  mkdirSync(profile);
  const preferences = Object.entries(PREFERENCES).map(([key, on]) => `user_pref("${key}", ${on});`);
  writeFileSync(join(profile, "user.js"), preferences.join("\n"));
  const words = ["--headless", "--marionette", "--no-remote", "--profile", profile];
  const env = { ...process.env, HOME: profile };
  const firefox = spawn(whereIs("firefox-esr"), words, { env, stdio: "ignore" });
  const ended = once(firefox, "exit");
  context.after(() => firefox.kill() && ended);

  const portFile = join(profile, "MarionetteActivePort");
  const port = () => existsSync(portFile) && Number(readFileSync(portFile, "utf8"));
  while (!port()) {
    assert.equal(firefox.exitCode ?? firefox.signalCode, null, "Firefox ended as it started");
    await sleep(200);
  }
  const socket = connect(Number(port()), "127.0.0.1");
  const messages = messagesFrom(socket);
  await messages.next(); // Its greeting.
  /** @type {(command: string, parameters?: object) => Promise<unknown>} */
  const send = async (command, parameters = {}) => {
    const json = JSON.stringify([0, 1, `WebDriver:${command}`, parameters]);
    socket.write(`${Buffer.byteLength(json)}:${json}`);
    const [, , error, result] = (await messages.next()).value;
    assert.equal(error, null, `${command}: ${error?.message}`);
    return result?.value;
  };
  await send("NewSession");
  return send;
}

test("both pages work in Firefox", async (context) => {
  copyFileSync(new URL("every_fault.toml", import.meta.url), join(folder, "case.toml"));
  runProgram("report-worlds", "replay", "case.toml", "--html", "failure.html");
  writeFileSync(join(folder, "dashboard.html"), runProgram("report-history", "20"));
  const send = await startFirefox(context);
  /** @param {string} code */
  const evaluate = (code) => send("ExecuteScript", { script: `return ${code}`, args: [] });
  /** @param {string} selector */
  const textOf = async (selector) =>
    `${await evaluate(`document.querySelector('${selector}').innerText`)}`;
  /** @param {string} value */
  const press = (value) => {
    const actions = ["keyDown", "keyUp"].map((type) => ({ type, value }));
    return send("PerformActions", { actions: [{ type: "key", id: "keyboard", actions }] });
  };
  const fits = "document.documentElement.scrollWidth <= innerWidth";

  await send("Navigate", { url: urlOf("failure.html") });
  assert.match(await textOf("h1"), /each put counts once/);
  assert.match(await textOf(".row[aria-selected=true]"), /server breaks/);
  assert.ok(await evaluate("document.querySelector('#drawing .message').getBBox().width > 0"));
  assert.ok(await evaluate(fits));
  await press("p");
  await send("Refresh");
  assert.match(await textOf(".row[aria-selected=true]"), /loses Ack/);
  assert.match(await textOf("#story [aria-current=true]"), /Ack/);

  await send("Navigate", { url: urlOf("dashboard.html") });
  assert.equal(await textOf("h1"), "2 failures");
  assert.equal(await evaluate("Object.keys(window.Chart.instances).length"), 9);
  assert.ok(await evaluate(fits));
});
