// Requests to a model that pass `fetch` and `node:http` by: undici's own `request`, HTTP/2 and websockets. Their
// replies cannot be changed, so they are held back until the user allows the program to go on unwatched.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const channels = require("node:diagnostics_channel");
const link = require("./link.cjs");

const ENDPOINT = /(\/chat\/completions|\/responses|\/v1\/messages|generateContent|\/converse[\w-]*|\/invoke[\w-]*)(\?|$)/i;
const SOCKET_ENDPOINT = /(\/realtime|\/responses|BidiGenerateContent\w*)(\?|$)/;
const relayed = new AsyncLocalStorage();

function holdBack(stream, origin, path) {
  const { push } = stream;
  const held = [];
  stream.push = (...given) => (held.push(given), true);
  const suspect = { event: "suspect", id: link.newId(), content_type: "", data: "", is_whole: false, is_providers: true };
  link.ask({ ...suspect, url: origin + path.split("?")[0] }).then(() => {
    stream.push = push;
    for (const given of held) stream.push(...given);
  });
}

function patch() {
  const unwatched = new WeakSet();
  channels.subscribe("undici:request:create", ({ request }) => {
    if (!relayed.getStore() && request.method === "POST" && ENDPOINT.test(request.path)) unwatched.add(request);
    if (request.upgrade && SOCKET_ENDPOINT.test(request.path)) unwatched.add(request);
  });
  channels.subscribe("undici:client:sendHeaders", ({ request, socket }) => {
    if (unwatched.has(request)) holdBack(socket, new URL(request.origin).origin, request.path);
  });
  channels.subscribe("http.client.request.start", ({ request }) => {
    if (!request.hasHeader("upgrade") || !SOCKET_ENDPOINT.test(request.path)) return;
    const hold = (socket) => holdBack(socket, `${request.protocol}//${request.host}`, request.path);
    request.socket ? hold(request.socket) : request.once("socket", hold);
  });
  const http2 = require("node:http2");
  const { connect } = http2;
  http2.connect = Object.assign(function (authority, ...rest) {
    const session = connect.call(this, authority, ...rest);
    const { request } = session;
    session.request = function (headers, ...options) {
      const stream = request.call(this, headers, ...options);
      if (!relayed.getStore() && ENDPOINT.test(headers?.[":path"])) holdBack(stream, new URL(authority).origin, headers[":path"]);
      return stream;
    };
    return session;
  }, connect);
}

module.exports = { patch, watched: (send) => relayed.run(true, send) };
