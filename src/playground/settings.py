"""Settings. Flags beat the environment, which beats `playground.toml`, which beats the defaults.

No worker can start until they are read, and `dataclasses` and Pydantic are slow to import. So they are named tuples,
and are checked here. Their default lists and tables are shared, so their types are read-only.
"""

import io
import json
import os
import types
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, NoReturn

from playground.errors import UsageError, suggestion
from playground.files.text_files import read_text

SETTINGS_FILE = Path("playground.toml")
ENV_FILE = Path(".env")

ApprovalMode = Literal["ask", "all", "none"]


class Rule(NamedTuple):
    """An approval rule: a pattern for the tool's name and, optionally, for argument values."""

    action: Literal["allow", "ask", "deny"]
    tool: str
    arguments: Mapping[str, Any] = {}

    def __str__(self) -> str:
        tests = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.arguments.items())
        return f"{self.action} {self.tool}" + (f"({tests})" if tests else "")

    @classmethod
    def allowing(cls, text: str) -> "Rule":
        """Read an allow rule as it is printed, such as `refund(order="A-7")`. Raises `ValueError`."""
        tool, bracket, rest = text.strip().removeprefix("allow ").partition("(")
        arguments = {}
        while bracket and (rest := rest.lstrip(", ")) != ")":
            name, _, rest = rest.partition("=")
            arguments[name.strip()], end = json.JSONDecoder().raw_decode(rest := rest.lstrip())
            rest = rest[end:]
        return cls("allow", tool.strip(), arguments)


class Settings(NamedTuple):
    tools: Sequence[str] = ["tools"]
    agent: str | None = None
    deps: str | None = None
    python: str | None = None
    mcp: Sequence[str] = []
    sessions: str = "sessions"

    model: str | None = None
    api_base: str | None = None
    system: str = ""
    temperature: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    tool_choice: str = "auto"
    prompt_context: bool = True
    vision: Literal["auto", "on", "off"] = "auto"
    local_context: int = 8192
    local_threads: int | None = None
    ollama_context: int = 16_384

    approve: ApprovalMode = "ask"
    rules: Sequence[Rule] = ()
    mask: Sequence[str] = []
    user: str | None = None
    state: Mapping[str, Any] = {}
    tool_functions: Mapping[str, str] = {}
    serve_token: str | None = None

    timeout: float = 60
    import_timeout: float = 30
    model_timeout: float = 600
    approval_timeout: float = 280
    max_steps: int = 25
    max_sent_chars: int = 30_000
    max_result_bytes: int = 100_000_000
    max_result_items: int = 1_000_000
    max_output_bytes: int = 1_000_000
    max_argument_bytes: int = 10_000_000
    max_argument_depth: int = 100

    cases: str = "tests/tool_cases"
    replay_ignore: Sequence[str] = []
    check_ignore: Sequence[str] = []
    check_providers: Sequence[Literal["openai", "anthropic", "gemini", "bedrock", "claude-code", "codex"]] = []
    check_strict: bool = False
    max_definition_tokens: int = 800
    evals: str = "evals"
    eval_concurrency: int = 4

    theme: str | None = None
    keys: Mapping[str, str] = {}

    allow: Sequence[Rule] = ()
    """The rules of --allow. No file or variable can give them, since they also cover a tool that asks for approval."""
    flags: frozenset[str] = frozenset()
    """The settings that were given on the command line."""

    @property
    def targets(self) -> Sequence[str]:
        """What is loaded."""
        return [self.agent] if self.agent else self.tools

    def __repr__(self) -> str:
        return f"Settings({self._asdict() | {'serve_token': ...}})"


def load_settings(flags: dict[str, Any] | None = None) -> Settings:
    """Read the settings of the working directory. Flags that are None were not given."""
    kinds = kinds_of(Settings)
    values = _table(_read_file(), Settings, str(SETTINGS_FILE))
    environment = read_environment()
    for name, kind in kinds.items():
        if text := environment.get(variable := f"PLAYGROUND_{name.upper()}"):
            values[name] = _checked(_from_text(text, kind), kind, variable, name)
    given = {name: value for name, value in (flags or {}).items() if name in kinds and value is not None}
    for name, value in given.items():
        values[name] = _checked(value, kinds[name], f"--{name.replace('_', '-')}", name)
    if allowed := (flags or {}).get("allow"):
        given["allow"] = values["allow"] = allowed
    if "tools" in given and "agent" not in given:
        values.pop("agent", None)
    elsewhere = values.get("mcp") or environment.get("TOOLS_JSON_FILE")
    if elsewhere and "tools" not in values and not Path("tools").exists():
        values["tools"] = []
    return Settings(**values, flags=frozenset(given))


def read_environment() -> dict[str, str]:
    """This process's variables, over those in `.env`. Read anew each time, so that an edit counts."""
    if not ENV_FILE.is_file():
        return dict(os.environ)
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(read_text(ENV_FILE)))
    # As the system spells them, so that they can be passed on in any locale.
    return {name: os.fsdecode(value.encode()) for name, value in values.items() if value is not None} | dict(os.environ)


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("tool-playground")


def _read_file() -> dict[str, Any]:
    if not SETTINGS_FILE.exists():
        return {}
    import tomllib

    try:
        return tomllib.loads(read_text(SETTINGS_FILE))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{SETTINGS_FILE}: {error}") from None


def kinds_of(shape: type) -> dict[str, Any]:
    """The type of each field that a user can set."""
    return {name: kind for name, kind in shape.__annotations__.items() if name not in ("allow", "flags")}


def _table(table: dict[str, Any], shape: type, where: str) -> dict[str, Any]:
    kinds = kinds_of(shape)
    for name in table:
        if name not in kinds:
            late = shape is Rule and name in kinds_of(Settings)
            hint = " Settings go above the first [[rules]] table." if late else suggestion(name, kinds)
            raise UsageError(f"{where}: there is no setting called {name!r}.{hint}")
    return {name: _checked(value, kinds[name], f"{where}: {name}", name) for name, value in table.items()}


def _from_text(text: str, kind: Any) -> Any:
    text = text.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")  # as an ASCII locale leaves it
    if kind in (str, str | None):
        return text
    try:
        return json.loads(text.lower() if kind is bool else text)
    except ValueError:
        return text


def _checked(value: Any, kind: Any, where: str, name: str) -> Any:
    def refuse(expected: str) -> NoReturn:
        raise UsageError(f"{where} must be {expected}, not {value!r}.")

    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return _checked(value, parts[0], where, name)
    if origin is Literal:
        return value if value in parts else refuse(f"one of {', '.join(parts)}")
    if origin is Sequence:
        items = value if isinstance(value, list) else [value]
        return [_checked(item, parts[0], f"{where} (entry {n})", name) for n, item in enumerate(items, 1)]
    if origin is Mapping or kind is Rule:
        if not isinstance(value, dict):
            refuse("a table")
        if kind is not Rule:
            return {key: _checked(item, parts[1], f"{where}.{key}", key) for key, item in value.items()}
        rule = _table(value, Rule, where)
        return Rule(**rule) if {"action", "tool"} <= set(rule) else refuse("a table with action and tool")
    if kind in (int, float):
        if type(value) not in (int, kind) or not (0 < value < 1e15 or (name == "temperature" and value == 0)):
            refuse(f"a {'whole ' if kind is int else ''}number above zero")
    elif kind is Any:
        try:
            return json.loads(json.dumps(value, default=str, allow_nan=False))  # TOML has dates, JSON does not
        except ValueError:
            refuse("free of nan and inf, which JSON lacks")
    elif not isinstance(value, kind):
        refuse("text in quotes" if kind is str else "true or false")
    return value
