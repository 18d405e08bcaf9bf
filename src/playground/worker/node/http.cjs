// `node:http` and `node:https`, which axios and node-fetch use.
//
// A request's body is not known when it is made. So one that may be JSON goes to a server in memory, which reads it and
// makes the real request with the program's own options.
"use strict";

const http = require("node:http");
const https = require("node:https");
const { Duplex, Readable, pipeline } = require("node:stream");
const { buffer } = require("node:stream/consumers");
const { urlToHttpOptions } = require("node:url");
const zlib = require("node:zlib");
const { Relay } = require("./relay.cjs");

/** One end of a connection in memory. Its timeout is given to the real request. */
class MemorySocket extends Duplex {
  _read() {}
  _write(data, encoding, done) {
    this.other.push(data);
    process.nextTick(done);
  }
  _final(done) {
    this.other.push(null);
    done();
  }
  _destroy(error, done) {
    this.other.push(null);
    done(error);
  }
  setTimeout(ms, callback) {
    this.timeout = ms;
    return callback ? this.once("timeout", callback) : this;
  }
}
for (const name of ["setNoDelay", "setKeepAlive", "ref", "unref"]) {
  MemorySocket.prototype[name] = function () {
    return this;
  };
}

function mayBeJson({ method, headers }) {
  const type = Object.entries(headers ?? {}).find(([name]) => name.toLowerCase() === "content-type")?.[1];
  return method?.toUpperCase() === "POST" && !Array.isArray(headers) && /json|^undefined$/.test(type);
}

function asResponse(message) {
  const decoder = { gzip: zlib.createUnzip, deflate: zlib.createUnzip, br: zlib.createBrotliDecompress }[
    message.headers["content-encoding"]
  ];
  const pairs = Object.entries(message.headersDistinct).flatMap(([name, all]) => all.map((each) => [name, each]));
  const headers = pairs.filter(([name]) => !(decoder && /^content-(encoding|length)$/.test(name)));
  const isEmpty = [204, 205, 304].includes(message.statusCode);
  const body = isEmpty ? (message.resume(), null) : Readable.toWeb(decoder ? pipeline(message, decoder(), () => {}) : message);
  return new Response(body, { status: message.statusCode, statusText: message.statusMessage, headers });
}

/** `connect` makes the real request, and resolves to its response. */
async function answer(incoming, outgoing, origin, connect, signal) {
  const headers = { ...incoming.headers };
  delete headers.connection;
  if (!/json|^undefined$/.test(headers["content-type"])) {
    const message = await connect({ headers }, incoming);
    return pipeline(message, outgoing.writeHead(message.statusCode, message.statusMessage, message.rawHeaders), () => {});
  }
  const bytes = await buffer(incoming);
  const send = async (changed) => {
    if (!changed) return asResponse(await connect({ headers }, Readable.from([bytes])));
    const length = { "content-length": Buffer.byteLength(changed.body) };
    const options = { path: changed.url.pathname + changed.url.search, headers: { ...Object.fromEntries(changed.headers), ...length } };
    return asResponse(await connect(options, Readable.from([changed.body])));
  };
  const request = { method: "POST", url: new URL(incoming.url, origin), headers: new Headers(headers), body: bytes.toString(), signal };
  const response = await new Relay(request, send).open();
  outgoing.writeHead(response.status, response.statusText || undefined, [...response.headers].flat());
  for await (const piece of response.body ?? []) outgoing.write(piece);
  outgoing.end();
}

function patchModule(module, scheme) {
  const real = module.request;
  module.request = function request(...given) {
    const address = typeof given[0] === "string" || given[0] instanceof URL ? urlToHttpOptions(new URL(given[0])) : {};
    const options = { ...address, ...given.find((each) => typeof each === "object" && !(each instanceof URL)) };
    if (!mayBeJson(options)) return real.apply(this, given);

    const [near, far, controller] = [new MemorySocket(), new MemorySocket(), new AbortController()];
    [near.other, far.other] = [far, near];
    const connect = (changes, body) =>
      new Promise((resolve, reject) => {
        const sent = real({ ...options, ...changes, signal: controller.signal }, resolve).on("error", reject);
        if (near.timeout) sent.setTimeout(near.timeout, () => near.emit("timeout"));
        body.pipe(sent);
      });
    const server = http.createServer({ requestTimeout: 0 }, (incoming, outgoing) => {
      outgoing.on("close", () => outgoing.writableEnded || controller.abort());
      const origin = `${scheme}://${incoming.headers.host}`;
      answer(incoming, outgoing, origin, connect, controller.signal).catch((error) => near.destroy(error));
    });
    server.emit("connection", far);
    const inMemory = { agent: undefined, createConnection: () => near, defaultPort: scheme === "https" ? 443 : 80 };
    return real({ ...options, ...inMemory }, given.find((each) => typeof each === "function"));
  };
}

function patch() {
  patchModule(http, "http");
  patchModule(https, "https");
}

module.exports = { patch };
