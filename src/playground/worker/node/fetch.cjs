// The global `fetch`, which the providers' SDKs use, and that of the undici package.
"use strict";

const { Relay, isForAProvider, isPoll } = require("./relay.cjs");
const { watched } = require("./unreadable.cjs");

/** The body as text, if it can be read without using it up. */
async function textOf(input, init) {
  const body = init?.body;
  if (typeof body === "string") return body;
  if (body instanceof Uint8Array || body instanceof ArrayBuffer) return Buffer.from(body).toString();
  if (body instanceof Blob) return /json|^$/.test(body.type) ? body.text() : "";
  return !body && /json|text/.test(input.headers?.get("content-type")) ? input.clone().text() : "";
}

function relayed(real) {
  return async function fetch(input, init) {
    const address = String(input?.url ?? input);
    if (!/^https?:\/\/./i.test(address) || !URL.canParse(address)) return real(input, init);
    const url = new URL(address);
    const method = (init?.method ?? input.method ?? "GET").toUpperCase();
    const body = method === "POST" ? await textOf(input, init) : "";
    const headers = new Headers(init?.headers ?? input.headers);
    if (!/^\s*\{/.test(body) && !isPoll(method, url) && !isForAProvider(url, headers)) return real(input, init);
    const signal = init?.signal ?? input.signal;
    const send = (changed) =>
      watched(() => (changed ? real(changed.url, { ...init, ...changed, signal }) : real(input, init)));
    return new Relay({ method, url, headers, body, signal }, send).open();
  };
}

function patch() {
  globalThis.fetch &&= relayed(globalThis.fetch);
  const Module = require("node:module");
  const { _compile } = Module.prototype;
  Module.prototype._compile = function (source, file, ...rest) {
    const result = _compile.call(this, source, file, ...rest);
    if (file.endsWith("/undici/index.js") && this.exports.fetch) this.exports.fetch = relayed(this.exports.fetch);
    return result;
  };
}

module.exports = { patch };
