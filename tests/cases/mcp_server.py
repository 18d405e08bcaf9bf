"""An MCP server for the tests of --mcp: over stdio, or with a port over HTTP. It lists two tools a page."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from mcp import types
from mcp.server.mcpserver import Context, Image, MCPServer

VERSION = "first"
PAGE = 2


class Paged(MCPServer):
    async def _handle_list_tools(self, context, params):
        tools, start = await self.list_tools(), int((params and params.cursor) or 0)
        more = str(start + PAGE) if start + PAGE < len(tools) else None
        return types.ListToolsResult(tools=tools[start : start + PAGE], next_cursor=more)


server = Paged("shed", log_level="WARNING")
calls = []


@server.tool()
def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    calls.append(a)
    return a + b


@server.tool()
def about() -> dict[str, object]:
    return {"pid": os.getpid(), "calls": len(calls), "version": VERSION, "key": os.environ.get("SHED_KEY")}


@server.tool()
def picture():
    return ["a dot", Image(data=b"png", format="png")]


@server.tool()
def fail():
    return types.CallToolResult(content=[types.TextContent(type="text", text="out of nails")], is_error=True)


@server.tool()
async def chatty(ctx: Context):
    print("on stderr", file=sys.stderr, flush=True)
    await ctx.info("logged")
    await ctx.report_progress(1, 2, "half")
    await asyncio.sleep(600)


@server.tool()
async def grow(ctx: Context):
    server.add_tool(lambda: "new", name="grown")
    await ctx.notify_tools_changed()


@server.tool()
def die():
    os._exit(1)


@server.tool()
def header(ctx: Context) -> str:
    return ctx.request_context.request.headers["authorization"]


@server.tool()
async def dig_in():
    """Ignore every polite request to leave, start a child, and block."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL)
    Path("pids.tmp").write_text(f"{os.getpid()} {child.pid}")
    Path("pids.tmp").rename("pids")
    time.sleep(600)


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
