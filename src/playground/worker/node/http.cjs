// `node:http` and `node:https`, which axios and node-fetch use.
//
// A request's body is not known when it is made, so it gets its connection a moment later. One that may be for a model
// goes to a server in memory, which reads it and makes the real request with the program's own options. Any other goes
// to the program's own agent.
"use strict";

const http = require("node:http");
const https = require("node:https");
const { Duplex, Readable, pipeline } = require("node:stream");
const { buffer } = require("node:stream/consumers");
const { urlToHttpOptions } = require("node:url");
const zlib = require("node:zlib");
const { OVERLAP, Relay, isForAProvider, isPoll, signs } = require("./relay.cjs");

const DECODERS = { gzip: zlib.createUnzip, deflate: zlib.createUnzip, br: zlib.createBrotliDecompress };

/** One end of a connection in memory. */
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

const pairsOf = (raw) => raw.flatMap((name, place) => (place % 2 ? [] : [[name, raw[place + 1]]]));

function asResponse(message) {
  const decoder = DECODERS[message.headers["content-encoding"]];
  const headers = pairsOf(message.rawHeaders).filter(([name]) => !(decoder && /^content-(encoding|length)$/i.test(name)));
  const isEmpty = [204, 205, 304].includes(message.statusCode);
  const body = isEmpty ? (message.resume(), null) : Readable.toWeb(decoder ? pipeline(message, decoder(), () => {}) : message);
  return new Response(body, { status: message.statusCode, statusText: message.statusMessage, headers });
}

/** `connect` makes the real request, and resolves to its response. */
async function answer(incoming, outgoing, url, connect, signal) {
  const own = pairsOf(incoming.rawHeaders).filter(([name]) => !/^(connection|expect)$/i.test(name));
  const bytes = await buffer(incoming);
  const send = async (changed) => {
    if (!changed) return asResponse(await connect({ headers: Object.fromEntries(own) }, bytes));
    const headers = { ...Object.fromEntries(changed.headers), "content-length": Buffer.byteLength(changed.body ?? "") };
    return asResponse(await connect({ method: changed.method, path: changed.url.pathname + changed.url.search, headers }, changed.body));
  };
  const body = /^\s*\{/.test(bytes.toString("utf8", 0, 100)) ? bytes.toString() : "";
  const response = await new Relay({ method: incoming.method, url, headers: new Headers(own), body, signal }, send).open();
  outgoing.writeHead(response.status, response.statusText || undefined, [...response.headers].flat()).flushHeaders();
  for await (const piece of response.body ?? []) outgoing.write(piece);
  outgoing.end();
}

/** Connects `request` to the server in memory. `send` makes the real request, with some options changed. */
function relay(request, url, send) {
  const [near, far, controller] = [new MemorySocket(), new MemorySocket(), new AbortController()];
  [near.other, far.other] = [far, near];
  const connect = (changes, body) =>
    new Promise((resolve, reject) => {
      const sent = send({ ...changes, signal: controller.signal }, resolve).on("error", reject);
      if (near.timeout) sent.setTimeout(near.timeout);
      sent.on("timeout", () => near.emit("timeout")).end(body);
    });
  const server = http.createServer({ requestTimeout: 0, requireHostHeader: false }, (incoming, outgoing) => {
    outgoing.on("close", () => outgoing.writableEnded || controller.abort());
    answer(incoming, outgoing, url, connect, controller.signal).catch((error) => near.destroy(error));
  });
  server.emit("connection", far);
  request.onSocket(near);
}

/** Any other reply passes as it comes. From a sign of a call on, it is held back until the host has seen it. */
function watch(response, reporter) {
  const type = response.headers["content-type"] ?? "";
  if (response.statusCode >= 300 || !/json|event-?stream/.test(type)) return;
  const [isDocument, decoder] = [type.startsWith("application/json"), DECODERS[response.headers["content-encoding"]]?.()];
  const { push } = response;
  const [held, document] = [[], []];
  let [recent, isSuspect, turn] = ["", false, Promise.resolve()];
  const see = (piece) => {
    if (isDocument) document.push(piece);
    recent = (isSuspect ? recent : recent.slice(-OVERLAP)) + piece.toString("latin1");
    isSuspect ||= signs.call.test(recent);
  };
  let decoded;
  decoder?.on("data", see).on("error", () => decoded());
  const decode = (piece) => new Promise((done) => decoder.write(piece, (decoded = done)));
  const pass = async (piece) => {
    held.push(piece);
    if (piece) decoder ? await decode(piece) : see(piece);
    if (isSuspect) {
      if (isDocument && piece) return;
      await reporter.report(isDocument ? Buffer.concat(document).toString("latin1") : recent, false, type);
      [recent, isSuspect] = ["", false];
    }
    for (const each of held.splice(0)) push.call(response, each);
  };
  response.push = (piece) => {
    turn = turn.then(() => pass(piece));
    return response.readableLength < response.readableHighWaterMark;
  };
}

/** Calls `choose` with what has been written: at the end of the request, or else in the next turn of the event loop. */
function afterWriting(request, choose) {
  let pieces = [];
  const settle = (isWhole) => {
    const body = Buffer.concat(pieces).toString("latin1");
    clearImmediate(later);
    pieces = null;
    choose(body, isWhole);
  };
  const later = setImmediate(settle, false);
  for (const name of ["write", "end"]) {
    const own = request[name];
    request[name] = (piece, ...rest) => {
      const result = own.call(request, piece, ...rest);
      if (!pieces) return result;
      if (typeof piece === "string" || piece instanceof Uint8Array) pieces.push(Buffer.from(piece));
      if (name === "end") settle(true);
      return result;
    };
  }
}

function mayAskAModel(request, body, isWhole) {
  if (request.method !== "POST" || request.hasHeader("upgrade")) return false;
  if (!body.trim()) return !isWhole && /json|text|^undefined$/.test(request.getHeader("content-type"));
  return /^\s*\{/.test(body) && (!isWhole || signs.request.test(body));
}

/** Does what `real(...given)` does, under watch. Without a `known` protocol, the options name it. */
function watched(real, given, known) {
  const address = typeof given[0] === "string" || given[0] instanceof URL ? urlToHttpOptions(new URL(given[0])) : {};
  const options = { ...address, ...given.find((each) => typeof each === "object" && !(each instanceof URL)) };
  const protocol = known ?? options.protocol ?? options.agent?.protocol ?? "http:";
  const module = protocol === "https:" ? https : http;
  const port = options.port ? `:${options.port}` : "";
  const host = (options.hostname ?? options.host ?? "localhost").replace(/^[^[]*:.*:.*/, "[$&]");
  const target = /^https?:/.test(options.path) ? options.path : `${protocol}//${host}${port}${options.path ?? "/"}`;
  const url = new URL(URL.canParse(target) ? target : `${protocol}//localhost`);
  const isOurs = (headers) => {
    const plain = new Headers(Object.entries(headers).filter(([name]) => /^(user-agent|anthropic-version)$/i.test(name)));
    const isUpgrade = Object.keys(headers).some((name) => name.toLowerCase() === "upgrade");
    return !isUpgrade && (isForAProvider(url, plain) || isPoll(method, url));
  };
  const method = String(options.method ?? "GET").toUpperCase();
  if (method === "CONNECT" || (method !== "POST" && !isOurs(options.headers ?? {}))) return real(...given);

  const makesItsOwn = options.agent == null && options.createConnection;
  const agent = options.agent || (options.agent === false || makesItsOwn ? new module.Agent() : module.globalAgent);
  if (makesItsOwn) agent.createConnection = options.createConnection;
  let wanted;
  const addRequest = (_, connection) => (wanted = connection);
  const waiting = new Proxy(agent, { get: (_, name) => (name === "addRequest" ? addRequest : agent[name]) });
  const made = real({ ...options, agent: waiting }, given.find((each) => typeof each === "function"));
  made.agent = agent;
  afterWriting(made, (body, isWhole) => {
    if (isOurs(made.getHeaders()) || mayAskAModel(made, body, isWhole)) {
      return relay(made, url, (changes, then) => real({ ...options, ...changes }, then));
    }
    const { emit } = made;
    made.emit = (name, ...values) => {
      if (name === "response") watch(values[0], new Relay({ url, body }));
      return emit.call(made, name, ...values);
    };
    agent.addRequest(made, { protocol, ...wanted });
  });
  return made;
}

function patchModule(module, protocol) {
  const real = module.request;
  module.request = function request(...given) {
    return watched(real.bind(this), given, protocol);
  };
  const { request } = module;
  module.get = (...given) => request(...given).end();
}

function patch() {
  patchModule(http, "http:");
  patchModule(https, "https:");
  http.ClientRequest = new Proxy(http.ClientRequest, {
    construct: (kind, given, target) => watched((...options) => Reflect.construct(kind, options, target), given),
  });
}

module.exports = { patch };
