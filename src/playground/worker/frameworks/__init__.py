"""The supported frameworks. Each has one entry here and one folder beside this file.

A folder holds `adapter.py`, which lists and runs the framework's tools in the worker, and may hold `seam.py`, which
pauses them inside a program under `playground run`. Its `__init__.py` may list `GUIDE_ADVICE` and `PAUSES`.
"""

from __future__ import annotations

from typing import NamedTuple


class Framework(NamedTuple):
    """A framework's code here is loaded only after the user's code has imported `module`.

    Attributes:
        name: Its folder.
        module: A submodule, because a user's own package may be called `agents` too.
        oldest: Below this version the adapter would mislead, so it is refused.
        tested: The tests run on this version. Any other gets a warning.
        seam_in: The module that `seam.patch` is given. Without a seam, calls are decided in the model's reply.
    """

    name: str
    package: str
    module: str
    distribution: str
    oldest: str
    tested: str
    seam_in: str = ""

    @property
    def folder(self) -> str:
        return f"{__name__}.{self.name}"

    @property
    def adapter(self) -> str:
        return f"{self.folder}.adapter"


FRAMEWORKS = [
    Framework("vaul", "vaul", "vaul.decorators", "vaul", "0", "1.1"),
    Framework("lauren_ai", "lauren_ai", "lauren_ai._tools", "lauren-ai", "1", "1.6"),
    Framework("chainless", "chainless", "chainless.tool", "chainless", "0.2", "0.2"),
    Framework("laddr", "laddr", "laddr.core.tooling", "laddr", "0", "0.9", "laddr.core.tooling"),
    Framework(
        "langchain",
        "langchain_core",
        "langchain_core.tools.base",
        "langchain-core",
        "0.3",
        "1.9",
        "langchain_core.tools.base",
    ),
    Framework(
        "pydantic_ai", "pydantic_ai", "pydantic_ai.tools", "pydantic-ai-slim", "1.68", "2.82", "pydantic_ai.agent"
    ),
    Framework("openai_agents", "agents", "agents.function_schema", "openai-agents", "0.12", "0.28", "agents.agent"),
    Framework("fastmcp", "fastmcp", "fastmcp.tools", "fastmcp", "3", "4.2"),
    Framework("mcp_sdk", "mcp", "mcp.server.lowlevel", "mcp", "2", "2.4"),
    Framework("smolagents", "smolagents", "smolagents.tools", "smolagents", "1.21", "1.26", "smolagents.agents"),
    Framework("adk", "google.adk", "google.adk", "google-adk", "1.40", "2.17", "google.adk.runners"),
    Framework("strands", "strands", "strands.tools.decorator", "strands-agents", "1.20", "1.70", "strands.agent.agent"),
    Framework("agno", "agno", "agno.tools.function", "agno", "3", "3.1"),
    Framework("llama_index", "llama_index", "llama_index.core.tools", "llama-index-core", "0.14", "0.14"),
    Framework("crewai", "crewai", "crewai.tools.base_tool", "crewai", "1.10", "1.15"),
    Framework("anthropic", "anthropic", "anthropic.lib.tools", "anthropic", "0.68", "2.25"),
]
