// Keeping the user's thinking time out of the program's timeouts.
"use strict";

const SHORTEST_MS = 100;

let holds = 0;
let heldSince = 0;
let heldBefore = 0;

const heldMs = () => heldBefore + (holds ? Date.now() - heldSince : 0);

/** Starts a wait for the host, and returns the function that ends it. */
function hold() {
  if (!holds++) heldSince = Date.now();
  return () => {
    if (!--holds) heldBefore += Date.now() - heldSince;
  };
}

/** A promise's own `resolve` is a sleep, which goes on. */
const isSleep = (callback) => !callback.name && String(callback).includes("[native code]");

function patch() {
  globalThis.setTimeout = require("node:timers").setTimeout = new Proxy(setTimeout, {
    apply(set, self, [callback, delay, ...rest]) {
      if (typeof callback !== "function" || !(delay >= SHORTEST_MS) || isSleep(callback)) {
        return set(callback, delay, ...rest);
      }
      let atStart = heldMs();
      const timer = set(function (...given) {
        if (heldMs() - atStart < Math.min(delay / 2, 500)) return callback.apply(this, given);
        atStart = heldMs();
        timer.refresh();
      }, delay, ...rest);
      return timer;
    },
  });
  const { timeout } = AbortSignal;
  AbortSignal.timeout = (delay) => {
    if (!(Number.isInteger(delay) && delay >= SHORTEST_MS)) return timeout.call(AbortSignal, delay);
    const controller = new AbortController();
    const expire = () => controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimeout(expire, delay).unref();
    return controller.signal;
  };
}

module.exports = { hold, patch };
