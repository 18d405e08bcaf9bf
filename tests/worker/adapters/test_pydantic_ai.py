import pytest

pytestmark = pytest.mark.slow


async def test_toolsets_are_listed_once_under_the_agents_names(load):
    bench = await load("""
        import time
        from pydantic import BaseModel
        from pydantic_ai import Agent, FunctionToolset, RunContext, Tool, ToolDefinition
        from pydantic_ai.toolsets import ExternalToolset

        class Box(BaseModel):
            side: int

        shapes = FunctionToolset()

        @shapes.tool_plain
        def volume(box: Box):
            return box.side**3

        schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
        by_schema = Tool.from_schema(lambda n: n + 1, "by_schema", "Next.", schema)
        outside = ExternalToolset([ToolDefinition(name="outside", parameters_json_schema=schema)])
        agent = Agent(tools=[by_schema], toolsets=[shapes.prefixed("geo"), outside])

        @agent.toolset
        def made_later(ctx):
            return FunctionToolset([Tool(lambda: "late", name="late")])

        @agent.tool_plain
        def hang():
            print("asleep")
            time.sleep(600)

        async def admins_only(ctx, definition):
            return definition if ctx.deps.admin else None

        guarded = Agent()

        @guarded.tool_plain(prepare=admins_only)
        def purge():
            return "purged"
        """)
    assert sorted(bench.tools) == ["by_schema", "geo_volume", "hang", "late", "outside", "purge"], bench.problems
    assert not bench.problems and not bench.tools["outside"].runnable
    assert await bench.result("geo_volume", side="2") == 8
    assert await bench.result("by_schema", n=1) == 2
    assert "n:" in await bench.refusal("by_schema", n="x")
    assert await bench.result("late") == "late"
    assert await bench.result("purge") == "purged" and "decides in each run" in bench.notes("purge")
    assert await bench.is_interruptible("hang")


async def test_dependencies_and_every_kind_of_approval(load):
    bench = await load(
        """
        from dataclasses import dataclass
        from pydantic_ai import Agent, ApprovalRequired, CallDeferred, FunctionToolset, ModelRetry, RunContext

        @dataclass
        class Deps:
            customer: int

        @dataclass
        class Costly:
            connection: object

        def pay(amount: int): ...

        gated = FunctionToolset([pay]).approval_required(lambda ctx, definition, args: args["amount"] > 100)
        agent = Agent(deps_type=Deps, toolsets=[gated])

        @agent.tool
        def customer(ctx: RunContext[Deps]):
            return [ctx.deps.customer, ctx.tool_name]

        @agent.tool
        def query(ctx: RunContext[Costly], use: bool):
            return ctx.deps.connection if use else "unused"

        @agent.tool_plain(requires_approval=True)
        def flagged(): ...

        @agent.tool
        async def decides(ctx: RunContext[Deps]):
            if not ctx.tool_call_approved:
                raise ApprovalRequired

        @agent.tool_plain
        def later():
            raise CallDeferred({"job": 7})

        def even(ctx, n: int):
            if n % 2:
                raise ModelRetry("n must be even")

        @agent.tool_plain(args_validator=even)
        def half(n: int):
            return n // 2
        """,
        state={"customer": 7},
    )
    assert await bench.result("customer") == [7, "customer"]
    assert await bench.result("query", use=False) == "unused"
    assert "no Costly to give it" in (await bench.failure("query", use=True)).message
    assert await bench.asks("flagged") and await bench.asks("decides")
    assert await bench.asks("pay", amount="500") and not await bench.asks("pay", amount=5)
    assert await bench.refusal("half", n=3) == "n must be even"
    deferred = await bench.call("later")
    assert (deferred.status, deferred.result) == ("paused", {"job": 7})
