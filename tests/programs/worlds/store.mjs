// The store of the tutorial's server, with a file for each key. Any error of a file ends it.
import { open, readFile, rename } from "node:fs/promises";
import { createServer } from "node:net";
import { createInterface } from "node:readline";

const folder = await open(".");
await folder.sync();

async function answer([op, key, value]) {
  if (op === "get") {
    return readFile(`key-${key}`, "utf8").catch((error) =>
      error.code === "ENOENT" ? "none" : Promise.reject(error));
  }
  const file = await open("new", "w");
  await file.writeFile(value);
  await file.sync();
  await file.close();
  await rename("new", `key-${key}`);
  await folder.sync();
  return "ok";
}

let turn = Promise.resolve();
createServer((peer) => {
  const ignore = () => {};
  peer.on("error", ignore);
  createInterface({ input: peer }).on("error", ignore).on("line", (line) => {
    // At the end of its input, readline also gives a line that was cut short.
    if (peer.readableEnded) return;
    turn = turn.then(async () => peer.write(`${await answer(line.split(" "))}\n`));
  });
}).listen(7000, "0.0.0.0");
