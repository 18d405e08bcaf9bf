"""The MCP servers that `--mcp` names: a command, an address, or the config file of another client."""

from __future__ import annotations

import contextlib
import io
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from playground.errors import UsageError
from playground.files.text_files import read_text
from playground.ipc.messages import OAuthOptions, ServerOptions
from playground.masking.credentials import command_keys, provider_keys
from playground.sessions import known_keys
from playground.settings import read_environment
from playground.text import short_path
from playground.toolbox.launch import server_words

PROJECT_FILES = (".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".codex/config.toml")
_SUFFIXES = (".json", ".jsonc", ".json5", ".toml")
_TABLES = ("mcpServers", "servers", "mcp_servers")
_TYPES = ("stdio", "http", "streamablehttp", "sse")
# Anything else in braces, such as `${1}` or `${NAME%.py}`, is meant for the server's own shell.
_VARIABLE = re.compile(r"\$\{(?:(?P<kind>[a-z]+):(?!-)(?P<key>[^}]+?)|(?P<name>[A-Za-z_]\w*|/))(?::-(?P<or>[^}]*))?\}")
_OWN_COMMAND = re.compile(r"(^|[\s/])(tool-)?playground(@\S+)?\s+serve(\s|$)")
_OWN_TOKEN = re.compile("PLAYGROUND_SERVE_TOKEN|input:playground-token")


@dataclass
class ServerConfig:
    """One server. One from a config file has a `name` and a `label`, and may have a `problem` in place of `words`."""

    words: list[str] = field(default_factory=list)
    options: ServerOptions = field(default_factory=ServerOptions)
    name: str = ""
    label: str = ""
    problem: str = ""
    only_tools: list[str] | None = None
    hidden_tools: list[str] = field(default_factory=list)
    env_file: Path | None = None

    def offers(self, tool: str) -> bool:
        return tool not in self.hidden_tools and (self.only_tools is None or tool in self.only_tools)


def config_file(target: str) -> Path | None:
    """The file, if this `--mcp` value is one. Its path needs no quotes, whatever is in it."""
    if not os.path.isfile(os.path.expanduser(target)):  # noqa: PTH111, PTH113 (these never raise)
        target, *more = server_words(target)
        if more or "://" in target:
            return None
    return _path(target) if target.lower().endswith(_SUFFIXES) else None


def entries(target: str) -> list[ServerConfig]:
    """The servers of one `--mcp` value. The keys in a config file are secret from here on."""
    if (path := config_file(target)) is None:
        return [ServerConfig(server_words(target))]
    shown = short_path(str(path.absolute()))
    try:
        document = _parsed(path)
        servers = _wanted(document)
    except UsageError as error:
        return [ServerConfig(label=shown, problem=str(error).removeprefix(f"{path}: "))]
    if not servers:
        return [
            ServerConfig(
                label=shown, problem="It has no server to start: disabled ones and `playground serve` are skipped."
            )
        ]
    reader, found = _Reader(path, document), []
    for name, server in servers.items():
        found.append(entry := ServerConfig(name=name, label=f"{name} in {shown}"))
        try:
            reader.fill(entry, server)
        except UsageError as error:
            entry.problem = f"This MCP server was not started. {error}"
    return found


def hints(targets: Iterable[str]) -> list[str]:
    """A sentence for each of the project's config files that has servers and was not named."""
    present = [path for path in map(Path, PROJECT_FILES) if os.path.isfile(path)]  # noqa: PTH113
    named = {path.resolve() for target in targets if present and (path := config_file(target))}
    said = []
    for path in present:
        with contextlib.suppress(UsageError):  # nobody asked for this file
            if path.resolve() not in named and (servers := _wanted(_parsed(path))):
                names = ", ".join(name if name.isprintable() else repr(name) for name in servers)
                said.append(f"{path} lists MCP servers: {names}. To start them, add --mcp {path}.")
    return said


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (an unknown user is not an error here)


def _parsed(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        if _is_codex(path):
            import tomllib

            return tomllib.loads(text)
        try:
            document = json.loads(text)
        except ValueError:  # json5 is far slower, so it is kept for comments and trailing commas
            import json5

            document = json5.loads(text)
    except (ValueError, RecursionError) as error:
        reason = re.sub(r"^<string>:(\d+)", r"Line \1:", str(error))
        raise UsageError(f"This is not valid {'TOML' if _is_codex(path) else 'JSON'}. {reason}.") from None
    return document if isinstance(document, dict) else {}


def _is_codex(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _wanted(document: dict[str, Any]) -> dict[str, Any]:
    """The servers by name, without those that are switched off or are the playground itself."""
    # VS Code's settings.json nests them under `mcp`, and ~/.claude.json has more for each project.
    projects = document.get("projects")
    places = [document, document.get("mcp"), projects.get(str(Path.cwd())) if isinstance(projects, dict) else None]
    tables = [(key, place[key]) for place in places if isinstance(place, dict) for key in _TABLES if key in place]
    if not tables:
        raise UsageError("It lists no MCP servers: it has no mcpServers, servers or mcp_servers.")
    servers: dict[str, Any] = {}
    for key, table in tables:
        if not isinstance(table, dict):
            raise UsageError(f"`{key}` must map each server's name to its settings.")
        servers |= table
    return {name: server for name, server in servers.items() if not _is_skipped(server)}


def _is_skipped(server: Any) -> bool:
    if not isinstance(server, dict):
        return False
    if server.get("disabled") is True or server.get("enabled") is False:
        return True
    args = server.get("args")
    command = " ".join(map(str, [server.get("command"), *(args if isinstance(args, list) else [])]))
    token = f"{server.get('headers')} {server.get('bearer_token_env_var')}"
    return bool(_OWN_COMMAND.search(command) or _OWN_TOKEN.search(token))


def _workspace(path: Path) -> Path:
    """The project that a config file belongs to. One in the home folder, or elsewhere, serves this one."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link belongs to the project that it is in)
    if path.parent.name in (".cursor", ".vscode", ".codex"):
        folder = path.parent.parent
    else:
        folder = path.parent if path.name == ".mcp.json" else Path.cwd()
    return Path.cwd() if folder == Path.home() else folder


class _Reader:
    """Turns one file's servers into entries. Raises `UsageError` for one that cannot be started."""

    def __init__(self, path: Path, document: dict[str, Any]) -> None:
        self._expands = not _is_codex(path)
        self._workspace = _workspace(path)
        self._environment = {"CLAUDE_PROJECT_DIR": str(self._workspace)} | read_environment()
        inputs = document.get("inputs")
        listed = inputs if isinstance(inputs, list) else []
        self._inputs = {str(each.get("id")): each for each in listed if isinstance(each, dict)}

    def fill(self, entry: ServerConfig, server: Any) -> None:
        if not isinstance(server, dict):
            raise UsageError("It needs settings with a `command` or a `url`.")
        for switch in "disabled", "enabled":
            if not isinstance(server.get(switch, False), bool):
                raise UsageError(f"`{switch}` must be true or false, without quotes.")
        given = self._text(server, "type")
        if (kind := re.sub("[-_]", "", given.lower())) and kind not in _TYPES:
            raise UsageError(f"Its type is {given!r}. The playground speaks stdio, http and sse.")
        if kind == "stdio" or (not kind and server.get("command")):
            self._command(entry, server)
        else:
            self._address(entry, server, kind)
        known_keys.known.add(command_keys(entry.words))
        if "enabled_tools" in server:
            entry.only_tools = self._list(server, "enabled_tools")
        entry.hidden_tools = self._list(server, "disabled_tools")

    def _command(self, entry: ServerConfig, server: dict[str, Any]) -> None:
        if not (command := self._text(server, "command")):
            raise UsageError("It has no `command`.")
        folder = self._workspace / _path(self._text(server, "cwd"))
        if not os.path.isdir(folder):  # noqa: PTH112 (this never raises)
            raise UsageError(f"Its cwd, {folder}, is not a folder.")
        env: dict[str, str] = {}
        if env_file := self._text(server, "envFile"):
            from dotenv import dotenv_values

            entry.env_file = self._workspace / _path(env_file)
            values = dotenv_values(stream=io.StringIO(read_text(entry.env_file)))
            env = {name: value for name, value in values.items() if value is not None}
        env |= self._table(server, "env")
        known_keys.known.add([*provider_keys(env), *command_keys([f"{name}={value}" for name, value in env.items()])])
        words = [command]
        # Cursor takes a whole command line here.
        if " " in command and not os.path.exists(folder / command):  # noqa: PTH110
            words = server_words(command)
        entry.words = [os.path.expanduser(words[0]), *words[1:], *self._list(server, "args")]  # noqa: PTH111
        entry.options = {"env": env, "cwd": str(folder)}

    def _address(self, entry: ServerConfig, server: dict[str, Any], kind: str) -> None:
        url = self._text(server, "url") or self._text(server, "serverUrl") or self._text(server, "httpUrl")
        if not url:
            raise UsageError("It has no `url`." if kind else "It has neither a `command` nor a `url`.")
        if not re.match("https?://", url, re.IGNORECASE):
            raise UsageError("Its `url` must begin with http:// or https://.")
        if "headersHelper" in server:
            raise UsageError("The playground does not run a `headersHelper`. Give the values in `headers`.")
        headers = self._table(server, "headers") | self._table(server, "http_headers")
        headers |= {name: self._variable(each) for name, each in self._table(server, "env_http_headers").items()}
        if variable := self._text(server, "bearer_token_env_var"):
            headers["Authorization"] = f"Bearer {self._variable(variable)}"
        headers = {name: value.strip() for name, value in headers.items()}
        known_keys.known.add(command_keys([f"{name}: {value}" for name, value in headers.items()]))
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):  # the HTTP client's complaint would quote it
                raise UsageError(f"The header {name} has a line break or a character that is not ASCII.")
        entry.words, entry.options = [url], {"headers": headers}
        if oauth := self._oauth(server):
            entry.options["oauth"] = oauth
        if kind:
            entry.options["transport"] = "sse" if kind == "sse" else "http"

    def _oauth(self, server: dict[str, Any]) -> OAuthOptions:
        """Claude Code and VS Code write `oauth` with `clientId`, and Cursor `auth` with `CLIENT_ID`."""
        if not isinstance(block := server.get("oauth") or server.get("auth") or {}, dict):
            raise UsageError("`oauth` must map names to values.")
        block = {
            key.replace("_", "").lower(): value for key, value in ({"scopes": server.get("scopes")} | block).items()
        }
        found: dict[str, Any] = {
            key: text
            for key in ("client_id", "client_secret", "client_metadata_url")
            if (text := self._text(block, key.replace("_", "")))
        }
        known_keys.known.add(command_keys([f"secret={found.get('client_secret', '')}"]))
        if port := self._text(block, "callbackport"):
            if not (port.isdecimal() and int(port) < 65536):
                raise UsageError("`callbackPort` must be a port's number.")
            found["callback_port"] = int(port)
        if scopes := block["scopes"]:
            found["scopes"] = scopes.split() if isinstance(scopes, str) else self._list(block, "scopes")
        return cast(OAuthOptions, found)

    def _text(self, server: dict[str, Any], key: str) -> str:
        return "" if server.get(key) is None else self._expanded(server[key], f"`{key}`")

    def _list(self, server: dict[str, Any], key: str) -> list[str]:
        if not isinstance(items := server.get(key) or [], list):
            raise UsageError(f"`{key}` must be a list.")
        return [self._expanded(each, f"Each of `{key}`") for each in items]

    def _table(self, server: dict[str, Any], key: str) -> dict[str, str]:
        if not isinstance(table := server.get(key) or {}, dict):
            raise UsageError(f"`{key}` must map names to values.")
        return {name: self._expanded(each, f"`{key}.{name}`") for name, each in table.items() if each is not None}

    def _expanded(self, value: Any, what: str) -> str:
        if isinstance(value, int | float):
            return json.dumps(value)
        if not isinstance(value, str) or "\0" in value:
            raise UsageError(f"{what} must be text.")
        return _VARIABLE.sub(self._value, value) if self._expands else value

    def _value(self, match: re.Match[str]) -> str:
        built_in = {
            "workspaceFolder": str(self._workspace),
            "workspaceFolderBasename": self._workspace.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if match["name"] in built_in:
            return built_in[match["name"]]
        if match["kind"] == "input":
            return self._input(match["key"])
        if match["kind"] not in (None, "env"):
            raise UsageError(f"Only its editor can fill in {match[0]}. Use ${{env:NAME}} in its place.")
        name = match["name"] or match["key"]
        return self._variable(name) if match["or"] is None else self._environment.get(name) or match["or"]

    def _variable(self, name: str) -> str:
        if name not in self._environment:
            raise UsageError(f"It uses the variable {name}, which is not set. Set it in your shell or in .env.")
        return self._environment[name]

    def _input(self, id: str) -> str:
        variable = "MCP_INPUT_" + re.sub(r"[^A-Z0-9]", "_", id.upper())
        declared = self._inputs.get(id, {})
        if (value := self._environment.get(variable, declared.get("default"))) is None:
            raise UsageError(f"It asks for ${{input:{id}}}. Set {variable} to the answer, in your shell or in .env.")
        if declared.get("password"):
            known_keys.known.add(command_keys([f"password={value}"]))
        return str(value)
