// What a replay needs to know of this process: its UUIDs and its crash. `worker/hooks/generated.py` is its twin.
"use strict";

const crypto = require("node:crypto");
const link = require("./link.cjs");

const MOST_WAITING = 50_000;
let waiting = [];
let offset;

function report() {
  const [ids, utc_offset] = [waiting, -60 * new Date().getTimezoneOffset()];
  if (!ids.length && utc_offset === offset) return;
  [waiting, offset] = [[], utc_offset];
  link.tell({ event: "generated", ids, utc_offset });
}

function patch() {
  for (const owner of [crypto, Object.getPrototypeOf(crypto.webcrypto)]) {
    const generate = owner.randomUUID;
    owner.randomUUID = function randomUUID(...given) {
      const id = generate.apply(this, given);
      if (waiting.push(id) > 2 * MOST_WAITING) waiting = waiting.slice(-MOST_WAITING);
      return id;
    };
  }
  process.on("uncaughtExceptionMonitor", (error) => link.tell({ event: "crashed", type: String(error?.name ?? "Error") }));
}

module.exports = { patch, report };
