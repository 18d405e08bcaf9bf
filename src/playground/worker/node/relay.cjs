// One HTTP request of the program's, carried out as the host directs. `hooks/relay.py` and `outgoing.py` are its twins.
"use strict";

const generated = require("./generated.cjs");
const link = require("./link.cjs");

const signs = Object.fromEntries(Object.entries(link.shared.signs).map(([name, text]) => [name, new RegExp(text)]));
const KEY_HEADERS = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
const POLL = /\/(responses|interactions)\/[^/]+$/;
const STREAM_TYPE = /event-?stream|ndjson|jsonl/;
const OVERLAP = 100;
const LARGEST_KEPT = 50_000_000;

const typeOf = (response) => response.headers.get("content-type") ?? "";
const asText = (bytes) => Buffer.from(bytes).toString("latin1");
const asBytes = (text) => Buffer.from(text, "latin1");
const addressOf = (url) => url.origin + url.pathname;
const isPoll = (method, url) => method === "GET" && POLL.test(url.pathname);
const baseOf = (address) => address.split("/").slice(0, 4).join("/");
/** Where models have been asked, up to the first part of the path. */
const bases = new Set();

/** Whether a replay must not send it. */
function isForAProvider(url, headers) {
  const base = baseOf(addressOf(url));
  const byHeaders = headers.has("anthropic-version") || signs.agent.test(headers.get("user-agent")?.toLowerCase());
  return byHeaders || bases.has(base) || base === baseOf(`${process.env.OPENAI_BASE_URL}/`) || signs.address.test(addressOf(url));
}

class Relay {
  /** `send` makes the request and gives a `Response`. It gets `{ method, url, headers, body }`, or nothing for the program's own. */
  constructor({ method, url, headers, body, signal }, send) {
    Object.assign(this, { method, url, headers, body, signal, send, id: link.newId() });
  }

  /** Resolves to the `Response` that the program gets. */
  async open() {
    if (isPoll(this.method, this.url) || signs.request.test(this.body)) {
      const keys = KEY_HEADERS.map((name) => this.headers.get(name)?.split(" ").at(-1));
      link.tell({ event: "keys", keys: [...keys, this.url.searchParams.get("key")].filter(Boolean) });
      const answer = await this.ask({
        event: "requesting",
        url: addressOf(this.url),
        body: this.body,
        wants_stream: this.url.searchParams.get("stream") === "true",
        is_fixed: /^AWS4/.test(this.headers.get("authorization")),
        handling: {},
        agent: "",
        inside: null,
        after: null,
        inbound: null,
      });
      if (answer.op !== "go_on") return bases.add(baseOf(addressOf(this.url))) && this.follow(answer);
    }
    return this.inspect(await (isForAProvider(this.url, this.headers) ? this.sideRequest() : this.send()));
  }

  /** A request to a provider that asks no model. It is answered from a recording, or else its reply is recorded. */
  async sideRequest() {
    const request = { method: this.method, url: addressOf(this.url), body: /^\s*\{/.test(this.body) ? this.body : "" };
    const answer = await this.ask({ event: "side_request", ...request });
    const replayed = answer.op === "side_reply";
    const reply = replayed ? this.response(asBytes(answer.data), answer.status, answer.content_type) : await this.send();
    const ended = { event: "side_ended", ...request, status: reply.status, content_type: typeOf(reply), replayed };
    const keep = (data) => link.tell({ ...ended, data: data.byteLength > LARGEST_KEPT ? null : asText(data) });
    const kept = reply.clone().arrayBuffer().then(keep, () => {});
    const isShort = parseInt(reply.headers.get("content-length")) < 1_000_000;
    if (isShort || typeOf(reply).startsWith("application/json")) await kept; // the program may exit once it has the reply
    return reply;
  }

  async ask(event) {
    generated.report();
    const answer = await link.ask({ ...event, id: this.id }, this.signal);
    return answer.op === "describe" ? this.ask({ event: "described", tools: {}, needs_approval: [] }) : answer;
  }

  fetch(order) {
    if (order.url === null && order.body === null) return this.send();
    const url = Object.assign(new URL(order.url ?? this.url), { search: this.url.search });
    const headers = new Headers(this.headers);
    for (const name of ["content-length", "transfer-encoding", "idempotency-key"]) headers.delete(name);
    if (order.body === null) return this.send({ method: this.method, url, headers, body: this.body || undefined });
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    for (const name of this.method === "GET" ? ["stream", "starting_after"] : []) url.searchParams.delete(name);
    return this.send({ method: "POST", url, headers, body: order.body });
  }

  async follow(answer) {
    let received = Buffer.alloc(0);
    while (answer.op === "send") {
      try {
        const upstream = (this.upstream = await this.fetch(answer));
        link.tell({ event: "responded", id: this.id, status: upstream.status, content_type: typeOf(upstream) });
        if (answer.is_live && upstream.ok && (answer.expects_stream || STREAM_TYPE.test(typeOf(upstream)))) {
          return this.response(this.stream(upstream), upstream.status, typeOf(upstream));
        }
        received = Buffer.from(await upstream.arrayBuffer());
      } catch (error) {
        this.giveUp(error);
        throw error;
      }
      answer = await this.ask({ event: "ended", data: asText(received), is_whole: true, error: null });
    }
    if (answer.error) throw new Error(answer.error);
    return this.response(answer.data === null ? received : asBytes(answer.data), answer.status, answer.content_type);
  }

  async *stream(upstream) {
    let failure;
    let isWhole = false;
    try {
      for await (const piece of upstream.body) {
        const { data } = await this.ask({ event: "chunk", data: asText(piece) });
        if (data) yield asBytes(data);
      }
      isWhole = true;
    } catch (error) {
      throw (failure = error);
    } finally {
      if (!isWhole) this.giveUp(failure);
    }
    const rest = await this.follow(await this.ask({ event: "ended", data: "", is_whole: true, error: null }));
    yield new Uint8Array(await rest.arrayBuffer());
  }

  giveUp(error) {
    link.tell({ event: "ended", id: this.id, data: "", is_whole: false, error: error ? String(error.cause ?? error) : null });
  }

  /** With the server's headers, made true of the bytes that the program gets. */
  response(body, status, type) {
    const headers = new Headers(this.upstream?.headers ?? { "retry-after-ms": "1" });
    for (const name of ["content-length", "content-encoding", "transfer-encoding"]) headers.delete(name);
    if (type) headers.set("content-type", type);
    const given = body.length === 0 ? null : body.next ? asStream(body) : body;
    const response = new Response(given, { status, statusText: this.upstream?.statusText, headers });
    const { url, redirected = false, type: kind = "basic" } = this.upstream ?? {};
    return Object.defineProperties(response, { url: { value: url || this.url.href }, redirected: { value: redirected }, type: { value: kind } });
  }

  // Any other request, whose reply may hold a call all the same

  async inspect(upstream) {
    const type = typeOf((this.upstream = upstream));
    const isJson = type.startsWith("application/json");
    const hasEnd = upstream.headers.has("content-length") || signs.request.test(this.body);
    if (upstream.ok && upstream.body && isJson && hasEnd) {
      const data = asText(await upstream.clone().arrayBuffer().catch(() => "")); // the program meets the error as it reads
      const answer = signs.call.test(data) && (await this.report(data, true));
      return answer?.data ? this.response(asBytes(answer.data), answer.status, answer.content_type) : upstream;
    }
    return upstream.ok && upstream.body && (isJson || STREAM_TYPE.test(type)) ? this.response(this.checked(upstream), upstream.status, type) : upstream;
  }

  async *checked(upstream) {
    let recent = "";
    for await (const piece of upstream.body) {
      const seen = recent + asText(piece);
      recent = signs.call.test(seen) ? (await this.report(seen, false), "") : seen.slice(-OVERLAP);
      yield piece;
    }
  }

  report(data, is_whole, content_type = typeOf(this.upstream)) {
    const is_providers = signs.tools.test(this.body);
    return this.ask({ event: "suspect", url: addressOf(this.url), content_type, data, is_whole, is_providers });
  }
}

function asStream(pieces) {
  return new ReadableStream({
    async pull(controller) {
      const { value, done } = await pieces.next();
      done ? controller.close() : controller.enqueue(value);
    },
    cancel: () => void pieces.return().catch(() => {}),
  });
}

module.exports = { OVERLAP, Relay, isForAProvider, isPoll, signs };
