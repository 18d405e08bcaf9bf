"""Files whose functions must not be listed as plain tools, each with what to do instead."""

from __future__ import annotations

import ast
import linecache
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from playground.text import short_path
from playground.worker.adapters import version_of
from playground.worker.binding import is_a
from playground.worker.frameworks import FRAMEWORKS

_WAY_ROUND = "Name its plain functions with --tools FILE:NAME, or serve the tools over MCP and use --mcp."

_LIBRARIES = {
    "agent_framework": ("Microsoft Agent Framework", "agent-framework-core"),
    "agentscope": ("AgentScope", "agentscope"),
    "atomic_agents": ("Atomic Agents", "atomic-agents"),
    "autogen": ("AutoGen (AG2)", "ag2"),
    "autogen_agentchat": ("AutoGen", "autogen-agentchat"),
    "autogen_core": ("AutoGen", "autogen-core"),
    "autogen_ext": ("AutoGen", "autogen-ext"),
    "beeai_framework": ("BeeAI", "beeai-framework"),
    "camel": ("CAMEL", "camel-ai"),
    "claude_agent_sdk": ("The Claude Agent SDK", "claude-agent-sdk"),
    "dspy": ("DSPy", "dspy"),
    "griptape": ("Griptape", "griptape"),
    "haystack": ("Haystack", "haystack-ai"),
    "langroid": ("Langroid", "langroid"),
    "letta_client": ("Letta", "letta-client"),
    "livekit": ("LiveKit Agents", "livekit-agents"),
    "marvin": ("Marvin", "marvin"),
    "metagpt": ("MetaGPT", "metagpt"),
    "mirascope": ("Mirascope", "mirascope"),
    "phi": ("Phidata", "phidata"),
    "qwen_agent": ("Qwen-Agent", "qwen-agent"),
    "semantic_kernel": ("Semantic Kernel", "semantic-kernel"),
    "swarm": ("Swarm", "swarm"),
}
_ABOUT_TOOLS = re.compile(r"(?i)tool|agent|react|kernel|plugin|fastmcp|^server\b")
_BUILDERS = re.compile(
    r"\w*Agent|AgentWorkflow|create_\w*agent|StateGraph|Crew|FastMCP|MCPServer|\w*Tool(kit|set|s|Node)?"
)


def _refusal(dotted: str, refused: dict[str, str]) -> str | None:
    """`refused` has the frameworks that are too old, by package."""
    root, _, rest = dotted.partition(".")
    if not _ABOUT_TOOLS.search(rest):
        return None
    if message := next((each for package, each in refused.items() if dotted.startswith(f"{package}.")), None):
        return message
    title, distribution = _LIBRARIES.get(root, ("", ""))
    if title and (version := version_of(distribution)):
        return f"{title} {version} has no adapter, so its tools are not listed. {_WAY_ROUND}"
    return None


def of_value(value: Any, refused: dict[str, str]) -> str | None:
    kinds = (value if is_a(value, type) else type(value)).__mro__
    return next(filter(None, (_refusal(f"{kind.__module__}.{kind.__name__}", refused) for kind in kinds)), None)


def _tree(file: str) -> ast.Module:
    return ast.parse("".join(linecache.getlines(file)))


def _imports(module: ModuleType, packages: set[str]) -> bool:
    """A quick look, which spares most files a second parse."""
    text = "".join(linecache.getlines(module.__file__ or ""))
    return not packages.isdisjoint(re.findall(r"(?m)^\s*(?:from|import) +(\w+)", text))


def _used_names(tree: ast.Module) -> Iterator[tuple[str, int]]:
    """What the file takes from other modules, in full, with the line."""
    modules: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules |= {each.asname or each.name: each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules |= {each.asname or each.name: f"{node.module}.{each.name}" for each in node.names}
            yield from ((f"{node.module}.{each.name}", node.lineno) for each in node.names)
        elif isinstance(node, ast.Attribute) and (owner := modules.get(ast.unparse(node.value))):
            yield f"{owner}.{node.attr}", node.lineno


def of_file(file: str, module: ModuleType, refused: dict[str, str]) -> tuple[str, int | None] | None:
    """Why the file's tools cannot be listed, if it declares them with a library that cannot be read."""
    if _imports(module, {*_LIBRARIES, *(package.partition(".")[0] for package in refused)}):
        for dotted, line in _used_names(_tree(file)):
            if message := _refusal(dotted, refused):
                return message, line
    values = [value for value in vars(module).values() if not is_a(value, type)]
    message = next(filter(None, (of_value(value, refused) for value in values)), None)
    return (message, None) if message else None


def _gives(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.expr]:
    inner = {
        id(each)
        for child in ast.walk(function)
        if child is not function and hasattr(child, "args") and hasattr(child, "body")
        for each in ast.walk(child)
    }
    return [
        node.value
        for node in ast.walk(function)
        if isinstance(node, (ast.Return, ast.Yield)) and node.value and id(node) not in inner
    ]


def builders(file: str, names: list[str]) -> Iterator[tuple[str, int, str]]:
    """Those of these functions that build tools or an agent, each with its line and what to type."""
    tree, shown = _tree(file), short_path(file)
    packages = {each.package for each in FRAMEWORKS} | {"playground", "langchain", "langgraph"}
    theirs = {
        dotted.rpartition(".")[2]
        for dotted, _ in _used_names(tree)
        if dotted.startswith(tuple(f"{each}." for each in packages))
    }
    services = {
        each.name
        for each in tree.body
        if isinstance(each, ast.ClassDef) and _public_methods(each) and not (each.bases or each.decorator_list)
    }
    for function in tree.body:
        if not isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef)) or function.name not in names:
            continue
        nodes = list(ast.walk(function))
        called = {ast.unparse(each.func).rpartition(".")[2] for each in nodes if isinstance(each, ast.Call)}
        built = {name for name in called & theirs if _BUILDERS.fullmatch(name)}
        functions = {
            each.name for each in (*nodes, *tree.body) if isinstance(each, (ast.FunctionDef, ast.AsyncFunctionDef))
        }
        given = _gives(function)
        # Among other tools, a function that returns an object with methods is most likely a tool itself.
        is_alone = len([each for each in tree.body if _is_public_function(each)]) == 1
        kinds = services if is_alone or any(isinstance(each, ast.Yield) for each in nodes) else set()
        items = [item for each in given for item in (each.elts if isinstance(each, (ast.List, ast.Tuple)) else [each])]
        made = {
            ast.unparse(each.targets[0]) for each in nodes if isinstance(each, ast.Assign) and _calls(each.value, kinds)
        }
        gives_tools = any(ast.unparse(item) in functions | made or _calls(item, kinds) for item in items)
        target = f"{shown}:{function.name}"
        if built and not given:
            advice = f"{function.name}() builds its agent or tools inside. "
            advice += f"Return them from a function, and name that with --agent or --tools {shown}:NAME."
        elif any(re.search("(?i)agent|graph", name) for name in built):
            advice = (
                f"{function.name}() makes an agent. Open it with --agent {target}, or its tools with --tools {target}."
            )
        elif built or gives_tools:
            advice = f"{function.name}() makes tools. Open them with --tools {target}."
        else:
            continue
        yield function.name, function.lineno, advice


def _is_public_function(node: ast.AST) -> bool:
    return isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and not node.name.startswith("_")


def _calls(node: ast.expr, names: set[str]) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) in names


def _public_methods(kind: ast.ClassDef) -> list[str]:
    methods = [
        each
        for each in kind.body
        if isinstance(each, (ast.FunctionDef, ast.AsyncFunctionDef)) and not each.decorator_list
    ]
    return [each.name for each in methods if not each.name.startswith("_")]


def classes(file: str) -> Iterator[tuple[int, str]]:
    """What to type for each class whose methods could be the tools."""
    for kind in _tree(file).body:
        if isinstance(kind, ast.ClassDef) and not kind.name.startswith("_") and _public_methods(kind):
            yield (
                kind.lineno,
                f"{kind.name} is a class. For its methods as tools, use --tools {short_path(file)}:{kind.name}.",
            )
