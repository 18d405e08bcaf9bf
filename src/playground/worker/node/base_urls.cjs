// The program sees its own base URL variables, and its children get the gateway's. `ipc/routes.py` has the design.
"use strict";

const children = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { folder, shared } = require("./link.cjs");

const GATEWAY = process.env._PLAYGROUND_GATEWAY;
const tokens = new Map();
const percent = (sign) => `%${sign.charCodeAt(0).toString(16)}`;

function startedBy(environment, command, cwd) {
  const unset = Object.keys(shared.baseUrls).filter((name) => shared.baseUrls[name] && !environment[name]);
  const where = path.resolve(cwd instanceof URL ? require("node:url").fileURLToPath(cwd) : String(cwd || "."));
  const entry = encodeURIComponent(JSON.stringify([command.map(String), where, unset]));
  const entries = [...(environment._PLAYGROUND_STARTED_BY ?? "").split(","), entry.replace(/[!'()*]/g, percent)];
  return entries.filter((each) => each && each.length <= shared.longestCommand).slice(-shared.mostCommands).join(",");
}

function pointed(environment, command, cwd) {
  const changes = {};
  for (const name in environment) changes[name] = environment[name]; // Node passes on inherited ones too
  try {
    if (environment._PLAYGROUND_GATEWAY) changes._PLAYGROUND_STARTED_BY = startedBy(environment, command, cwd);
  } catch {} // the working directory is gone, which is the program's own business
  for (const [name, fallback] of Object.entries(shared.baseUrls)) {
    const own = environment[name] ?? "";
    const upstream = own || (environment._PLAYGROUND_GATEWAY ? fallback : "");
    if (!/^https?:\/\//.test(upstream) || upstream.startsWith(`${GATEWAY}/`) || !fs.existsSync(folder)) continue;
    const route = `${upstream}\n${own}`;
    if (!tokens.has(route)) {
      tokens.set(route, require("node:crypto").randomBytes(16).toString("hex"));
      fs.writeFileSync(path.join(folder, tokens.get(route)), route);
    }
    changes[name] = `${GATEWAY}/${tokens.get(route)}`;
  }
  return changes;
}

/** What `--env-file` holds. Node has skipped each variable that pointed at the gateway. */
function fromEnvFiles() {
  const named = process.execArgv.join("\0").matchAll(/--env-file(?:-if-exists)?[=\0]([^\0]+)/g);
  const files = [...named].map(([, file]) => file).filter((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile());
  return Object.assign({}, ...files.map((file) => require("node:util").parseEnv?.(fs.readFileSync(file, "utf8"))));
}

function patch() {
  const loaded = fromEnvFiles();
  for (const name of Object.keys(shared.baseUrls)) {
    if (!process.env[name]?.startsWith(`${GATEWAY}/`)) continue;
    const own = fs.readFileSync(path.join(folder, path.basename(process.env[name])), "utf8").split("\n")[1] || loaded[name];
    own ? (process.env[name] = own) : delete process.env[name];
  }
  const { spawn } = children.ChildProcess.prototype;
  children.ChildProcess.prototype.spawn = function (options) {
    const given = Object.fromEntries((options.envPairs ?? []).map((pair) => pair.split(/=(.*)/s, 2)));
    const env = pointed(given, options.args ?? [], options.cwd);
    return spawn.call(this, { ...options, envPairs: Object.entries(env).map((pair) => pair.join("=")) });
  };
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const run = children[name];
    children[name] = (command, ...rest) => {
      const options = rest.find((each) => each && !Array.isArray(each));
      const [lists, inShell] = [rest.filter(Array.isArray), name === "execSync" || options?.shell];
      const words = inShell ? ["sh", "-c", [command, ...lists.flat()].join(" ")] : [command, ...lists.flat()];
      return run(command, ...lists, { ...options, env: pointed(options?.env ?? process.env, words, options?.cwd) });
    };
  }
}

module.exports = { patch };
