// Telling the host what the program reads from the user's own terminal or pipe, through `process.stdin`.
"use strict";

const fs = require("node:fs");
const link = require("./link.cjs");

function isUsersInput() {
  const { dev, ino } = fs.fstatSync(0, { bigint: true });
  return process.env._PLAYGROUND_INPUT === `${dev}:${ino}`;
}

function patch() {
  if (!process.env._PLAYGROUND_INPUT || !isUsersInput()) return;
  const descriptor = Object.getOwnPropertyDescriptor(process, "stdin");
  Object.defineProperty(process, "stdin", {
    ...descriptor,
    get() {
      Object.defineProperty(process, "stdin", descriptor);
      const { stdin } = process;
      const { push } = stdin;
      stdin.push = (data, ...rest) => {
        const mode = stdin.isRaw ? "raw" : stdin.isTTY ? "line" : "";
        if (data?.length) link.tell({ event: "read", data: Buffer.from(data).toString("latin1"), mode });
        return push.call(stdin, data, ...rest);
      };
      return stdin;
    },
  });
}

module.exports = { patch };
