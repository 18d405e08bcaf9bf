// A hand-written loop with its model's address in the code. It takes the address and a way to send: one of `ways`.
import fs from "node:fs";
import http from "node:http";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import timers from "node:timers";

const [url, how] = [`${process.argv[2]}/chat/completions`, process.argv[3]];
const options = () => ({ method: "POST", headers: { "content-type": "application/json" }, signal: AbortSignal.timeout(2000) });

const ways = {
  fetch: async (body) => (await (await fetch(url, { ...options(), body: JSON.stringify(body) })).json()).choices[0].message,
  timed: (body) => {
    const timer = timers.setTimeout(() => process.exit(1), 2000);
    return ways.fetch(body).finally(() => clearTimeout(timer));
  },
  http: async (body) => {
    const response = await new Promise((resolve, reject) => {
      http.request(url, options(), resolve).on("error", reject).end(JSON.stringify(body));
    });
    return (await json(response)).choices[0].message;
  },
  constructed: async (body) => {
    const response = await new Promise((resolve, reject) => {
      new (class extends http.ClientRequest {})(url, options(), resolve).on("error", reject).end(JSON.stringify(body));
    });
    return (await json(response)).choices[0].message;
  },
  // The body is piped, and the headers are a list.
  piped: async (body) => {
    const response = await new Promise((resolve, reject) => {
      const request = http.request(url, { method: "POST", headers: ["host", new URL(url).host, "content-length", String(Buffer.byteLength(JSON.stringify(body)))] }, resolve);
      Readable.from([JSON.stringify(body)]).pipe(request.on("error", reject));
    });
    return (await json(response)).choices[0].message;
  },
  stream: async (body) => {
    const response = await fetch(url, { ...options(), body: JSON.stringify({ ...body, stream: true }) });
    const message = { role: "assistant", content: "" };
    for (const [, data] of (await response.text()).matchAll(/^data: (\{.*)$/gm)) {
      const delta = JSON.parse(data).choices[0]?.delta ?? {};
      message.content += delta.content ?? "";
      for (const { index, id, function: piece } of delta.tool_calls ?? []) {
        const call = ((message.tool_calls ??= [])[index] ??= { id, type: "function", function: { name: piece.name, arguments: "" } });
        call.function.arguments += piece.arguments ?? "";
      }
    }
    return message;
  },
};

const messages = [{ role: "user", content: "go" }];
const tools = [{ type: "function", function: { name: "wipe", parameters: { type: "object", properties: { n: { type: "integer" } } } } }];
while (messages.push(await ways[how]({ model: "gpt-4.1", messages, tools })) && messages.at(-1).tool_calls) {
  for (const call of messages.at(-1).tool_calls) {
    fs.appendFileSync("ran", String(JSON.parse(call.function.arguments).n));
    messages.push({ role: "tool", tool_call_id: call.id, content: "wiped é" });
  }
}
console.log(messages.at(-1).content, process.env.OPENAI_BASE_URL);
