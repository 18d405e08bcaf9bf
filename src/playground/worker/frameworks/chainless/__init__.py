"""Chainless."""

PINS = ("opentelemetry-api<1.44", "anthropic<1")
"""It cannot be imported without these."""

GUIDE_ADVICE = [
    (
        r"name 'ToolExecutionTracker' from 'chainless'",
        "Chainless's guide has this import wrong. Write `from chainless.tool import ToolExecutionTracker`.",
    ),
    (
        r"has no attribute 'convert_tool_to_langchain'",
        "Chainless's guide shows this method, but the package has only convert_tool_to_pydanticai(). "
        "The playground's own Tool has to_langchain().",
    ),
]
