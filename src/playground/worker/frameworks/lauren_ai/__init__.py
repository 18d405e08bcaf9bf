"""lauren-ai."""

GUIDE_ADVICE = [
    (
        r"name 'WebSearchTool' from 'lauren_ai",
        "lauren-ai's guide lists WebSearchTool, but the package has none. "
        "Its built-in tools are HttpFetchTool and CodeExecutionTool, in lauren_ai._skills.",
    ),
    (
        r"name '(HttpFetchTool|CodeExecutionTool)' from 'lauren_ai|No module named 'lauren_ai\.skills'",
        "The built-in tools are not exported there. Write `from lauren_ai._skills import HttpFetchTool`.",
    ),
    (
        r"'Tool(Call)?Context' object has no attribute 'execution_context'",
        "lauren-ai's guide shows ctx.execution_context, but the package has it at "
        "`ctx.agent_context.execution_context`. It is None outside a web request.",
    ),
]
