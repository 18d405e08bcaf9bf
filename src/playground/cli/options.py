"""Options that several commands share."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError

from playground.settings import Rule

CALL = "a call's id or a unique prefix of one, a tool's name (its latest call), or `failed`"


def tools_path(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="the same as --tools PATH")


def tools(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("tools")
    group.add_argument(
        "--tools",
        action="append",
        metavar="PATH",
        help="a directory, a .py file, a definitions file or package.module, or one thing as FILE:NAME; repeatable "
        "(default: ./tools)",
    )
    group.add_argument(
        "--agent", metavar="FILE:NAME", help="one agent or its factory: its instructions and its tools alone"
    )
    group.add_argument("--deps", metavar="FILE:NAME", help="the tools' dependencies or context object, or its factory")
    group.add_argument(
        "--python",
        metavar="PATH",
        help="the interpreter that runs the tools (default: the active or nearest environment)",
    )
    group.add_argument(
        "--mcp",
        action="append",
        metavar="COMMAND_OR_URL",
        help="an MCP server: its command or address, or a client's config file such as .mcp.json; repeatable",
    )
    group.add_argument("--timeout", type=float, metavar="SECONDS", help="the limit for one call (default: 60)")


def sessions(parser: ArgumentParser) -> None:
    parser.add_argument("--sessions", metavar="DIR", help="where sessions are saved (default: ./sessions)")


def session(parser: ArgumentParser) -> None:
    parser.add_argument("session", metavar="SESSION", help="an id, a unique prefix, a path, or `last`")
    sessions(parser)


def resume(parser: ArgumentParser) -> None:
    sessions(parser)
    parser.add_argument(
        "--resume", metavar="SESSION", help="continue a session: an id, a unique prefix, a path, or `last`"
    )


def approve(parser: ArgumentParser) -> None:
    parser.add_argument("--approve", choices=["ask", "all", "none"], help="how calls are approved (default: ask)")
    parser.add_argument(
        "--allow",
        action="append",
        type=_rule,
        metavar="RULE",
        help="""run the calls that fit without asking, such as 'refund(order="A-7")'; repeatable""",
    )


def _rule(text: str) -> Rule:
    try:
        return Rule.allowing(text)
    except ValueError:
        raise ArgumentTypeError(f"write TOOL or TOOL(name=JSON, ...), not {text!r}") from None


def chat(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model",
        help="as LiteLLM names it, such as anthropic/claude-haiku-4-5; `local` for the starter model, which is "
        "downloaded once (1.9 GB, or 6.2 GB where the ready-made file is not served); or local/PATH.gguf",
    )
    group.add_argument("--api-base", metavar="URL", help="the address of the model's server")
    group.add_argument("--system", metavar="TEXT", help="the system prompt")
    group.add_argument("--max-steps", type=int, metavar="N", help="model requests in one turn (default: 25)")
    approve(parser)
    resume(parser)


def local_variables(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--locals", action="store_true", help="print a failure's local variables, which are never saved"
    )


def json_output(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
