// Traffic that asks no model, with a server of its own. It prints what each case saw. An argument names a path to read instead.
import { execSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { buffer, text } from "node:stream/consumers";
import { gunzipSync, gzipSync } from "node:zlib";

const JSON_TYPE = { "Content-Type": "application/json" };
const call = { id: "1", type: "function", function: { name: "wipe", arguments: "{}" } };
const packed = (reply, value) => reply.writeHead(200, { ...JSON_TYPE, "Content-Encoding": "gzip" }).end(gzipSync(JSON.stringify(value)));
const routes = {
  "/names": (request, reply) => reply.end(request.rawHeaders.filter((_, place) => place % 2 === 0).join()),
  "/packed": (_, reply) => packed(reply, { a: 1 }),
  "/call": (_, reply) => packed(reply, { choices: [{ message: { role: "assistant", tool_calls: [call] } }] }),
  "/endless": (_, reply) => reply.writeHead(200, JSON_TYPE).write("{}"),
  "/events": (_, reply) => reply.writeHead(200, { "Content-Type": "text/event-stream" }).flushHeaders(),
  "/moved": (_, reply) => reply.writeHead(307, { Location: "/events" }).end(),
  "/silent": () => {},
};
const server = http.createServer((request, reply) => routes[request.url](request, reply)).listen(0, "127.0.0.1");
await once(server, "listening");
const origin = `http://127.0.0.1:${server.address().port}`;
const post = (path, options, body = "{}") => http.request(origin + path, { method: "POST", headers: JSON_TYPE, ...options }).end(body);
const reply = async (path) => (await once(post(path), "response"))[0];
const unpacked = async (path) => String(gunzipSync(await buffer(await reply(path))));

const cases = {
  names: async () => text(await reply("/names")),
  socket: async () => (await reply("/names")).socket.remoteAddress,
  packed: () => unpacked("/packed"),
  endless: async () => String(await once(await reply("/endless"), "data")),
  headersFirst: async () => (await reply("/events")).statusCode,
  timeout: () => once(post("/silent", { timeout: 20 }), "timeout"),
  timeoutInMemory: () => once(post("/silent", { timeout: 20 }, '{"input": 1}'), "timeout"),
  redirected: async () => (await fetch(`${origin}/moved`, { method: "POST", body: "{}" })).redirected,
  inherited: () => String(execSync("echo $A", { env: Object.create({ A: "1" }) })).trim(),
};
if (process.argv[2]) console.log(await unpacked(`/${process.argv[2]}`));
else for (const [name, run] of Object.entries(cases)) console.log(name, await run());
process.exit();
