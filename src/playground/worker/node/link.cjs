// The process's connection to the host. `ipc/program_messages.py` has the messages.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const { threadId } = require("node:worker_threads");
const timers = require("./timers.cjs");

const SOCKET = process.env._PLAYGROUND_SOCKET;
const STARTED_BY = process.env._PLAYGROUND_STARTED_BY;
const HALTED = 70;
const HEADER = 8;
const GONE = "the playground has ended, so nothing can be approved. The program was stopped.";
const folder = path.dirname(SOCKET);
/** The tables that the host shares with these hooks. */
const shared = JSON.parse(fs.readFileSync(path.join(folder, "node.json"), "utf8"));

const waiting = new Map();
let socket;
let count = 0;

function halt(message) {
  fs.writeSync(2, `playground: ${message}\n`);
  process.exit(HALTED);
}

function connect() {
  let received = Buffer.alloc(0);
  socket = net.connect(SOCKET).unref();
  socket.on("error", () => {});
  socket.on("close", () => waiting.size && halt(GONE));
  socket.on("data", (data) => {
    received = Buffer.concat([received, data]);
    while (received.length >= HEADER) {
      const end = HEADER + Number(received.readBigUInt64BE());
      if (received.length < end) break;
      const message = JSON.parse(received.toString("utf8", HEADER, end));
      received = received.subarray(end);
      if (message.op === "halt") halt(message.message);
      waiting.get(message.id)?.(message);
    }
  });
  if (STARTED_BY) tell({ event: "started_by", commands: STARTED_BY });
  tell({ event: "sees_no_functions" });
}

function tell(event) {
  if (!socket) connect();
  const body = Buffer.from(JSON.stringify(event));
  const header = Buffer.alloc(HEADER);
  header.writeBigUInt64BE(BigInt(body.length));
  socket.write(Buffer.concat([header, body]));
}

/** Resolves to the host's answer. If `signal` aborts first, the question is withdrawn. */
async function ask(event, signal) {
  if (socket?.destroyed) halt(GONE);
  let abort;
  const release = timers.hold();
  try {
    return await new Promise((resolve, reject) => {
      abort = () => (tell({ event: "withdrawn", id: event.id }), reject(signal.reason));
      if (signal?.aborted) return abort();
      signal?.addEventListener("abort", abort);
      waiting.set(event.id, resolve);
      tell(event);
      socket.ref();
    });
  } finally {
    release();
    signal?.removeEventListener("abort", abort);
    waiting.delete(event.id);
    if (!waiting.size) socket.unref();
  }
}

module.exports = {
  ask,
  tell,
  folder,
  shared,
  newId: () => `${process.pid}-${threadId}-${count++}`,
  sayHello: () => net.connect(SOCKET).on("error", () => {}).end().unref(),
};
