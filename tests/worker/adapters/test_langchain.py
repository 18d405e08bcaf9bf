import pytest

pytestmark = pytest.mark.slow


async def test_forms_of_tool_and_what_holds_them(load):
    bench = await load("""
        import time
        from langchain.agents import create_agent
        from langchain_core.language_models import FakeListChatModel
        from langchain_core.tools import BaseTool, BaseToolkit, StructuredTool, Tool, ToolException, tool

        class Tally(BaseTool):
            name: str = "tally"
            description: str = "Count."
            count: int = 0

            def _run(self, by: int, run_manager=None):
                self.count += by
                return self.count

        class OnlyAsync(BaseTool):
            name: str = "only_async"
            description: str = "Wait."

            def _run(self, x: int):
                raise NotImplementedError

            async def _arun(self, x: int):
                return x

        class Kit(BaseToolkit):
            def get_tools(self):
                return [Tool("shout", lambda text: text.upper(), "Loud.")]

        def refuse(n):
            raise ToolException(f"no {n}")

        schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
        TOOLS = [StructuredTool(name="handled", func=refuse, args_schema=schema, handle_tool_error=True)]
        agent = create_agent(FakeListChatModel(responses=[""]), [*TOOLS, Tool("inner", str, "In the agent.")])

        @tool(response_format="content_and_artifact")
        def report() -> tuple:
            "Two parts."
            return {"rows": 2}, b"raw"

        @tool
        def hang():
            "Sleep."
            print("asleep")
            time.sleep(600)
        """)
    assert sorted(bench.tools) == ["handled", "hang", "inner", "only_async", "report", "shout", "tally"]
    assert not bench.problems
    assert [await bench.result("tally", by=2), await bench.result("tally", by=3)] == [2, 5]
    assert await bench.result("only_async", x=1) == 1
    assert await bench.result("shout", __arg1="hi") == "HI"
    assert "n:" in await bench.refusal("handled", n="one")
    error = await bench.failure("handled", n=1)
    assert (error.type, error.message) == ("ToolException", "no 1") and "handle_tool_error" in error.traceback
    assert await bench.result("report") == {"rows": 2}
    assert await bench.is_interruptible("hang")


async def test_injected_arguments_come_from_the_developer_and_never_the_model(load):
    bench = await load(
        """
        from dataclasses import dataclass
        from typing import Annotated
        from langchain.tools import InjectedState, ToolRuntime
        from langchain_core.runnables import RunnableConfig
        from langchain_core.tools import InjectedToolArg, InjectedToolCallId, tool

        @tool
        def who(
            note: str,
            call: Annotated[str, InjectedToolCallId],
            user_id: Annotated[str, InjectedToolArg],
            plan: Annotated[str, InjectedState("plan")],
            config: RunnableConfig,
        ):
            "Who."
            return {"call": call[:5], "user": user_id, "plan": plan, "config": config["configurable"]["plan"]}

        @dataclass
        class Account:
            plan: str

        @tool
        async def running(runtime: ToolRuntime[Account]):
            "Runtime."
            return [runtime.context.plan, runtime.state["plan"]]

        @tool
        def lacking(tenant: Annotated[str, InjectedToolArg]):
            "Lacking."
        """,
        user="ada",
        state={"plan": "pro"},
    )
    assert list(bench.properties("who")) == ["note"]
    assert await bench.result("who", note="") == {"call": "call_", "user": "ada", "plan": "pro", "config": "pro"}
    assert "user_id" in await bench.refusal("who", note="", user_id="root")
    assert await bench.result("running") == ["pro", "pro"]
    assert "`state` setting" in (await bench.failure("lacking")).message


async def test_a_tool_with_a_private_python_name_is_listed_and_no_helper(load):
    bench = await load("""
        from langchain_core.tools import BaseTool, tool

        @tool("seats_left")
        def _lookup(row: str) -> int:
            "Count the free seats."
            return 3

        class _Base(BaseTool):
            def _run(self): return self.name

        class _Book(_Base):
            name: str = "book"
            description: str = "Book a seat."

        def main(): pass
    """)
    assert set(bench.tools) == {"seats_left", "book"}
    assert bench.problems == []
