import pytest
from support import environments, until, write
from support.driving import driving
from support.scripted import calls

pytestmark = pytest.mark.slow


async def test_state_store_writer_and_interrupts_in_the_app(load):
    bench = await load(
        """
        import operator
        from dataclasses import dataclass
        from typing import Annotated
        from langchain.agents import AgentState, create_agent
        from langchain.tools import ToolRuntime
        from langchain_core.language_models import FakeListChatModel
        from langchain_core.messages import ToolMessage
        from langgraph.config import get_config, get_store, get_stream_writer
        from langgraph.runtime import get_runtime
        from langgraph.types import Command, interrupt

        @dataclass
        class Context:
            limit: int = 10

        class State(AgentState):
            names: Annotated[list, operator.add]
            seated: Annotated[list, operator.add]

        def add_name(name: str, runtime: ToolRuntime):
            "Add."
            runtime.store.put(("guests",), "last", {"name": name})
            said = ToolMessage("Saved.", tool_call_id=runtime.tool_call_id)
            return Command(update={"names": [name], "messages": [said]})

        async def look(runtime: ToolRuntime):
            "Look."
            return [runtime.state["names"], get_store().get(("guests",), "last").value, get_runtime().context.limit]

        def seat(name: str):
            "Go by the channels, as deepagents' file tools do."
            given = get_config()["configurable"]
            given["__pregel_send"]([("seated", [name])])
            assert name != "nobody"
            return [given["__pregel_read"]("seated", fresh) for fresh in (False, True)]

        async def confirm():
            "Ask."
            get_stream_writer()("half way")
            return [interrupt("Sure?"), interrupt("How many?")]

        tools = [add_name, look, seat, confirm]
        agent = create_agent(FakeListChatModel(responses=[""]), tools, state_schema=State, context_schema=Context)
        """,
        state={"limit": 3},
    )
    assert [await bench.result("add_name", name=name) for name in ("Ada", "Bo")] == ["Saved."] * 2
    assert await bench.result("seat", name="Ada") == [[], ["Ada"]]
    await bench.call("seat", name="nobody")
    assert await bench.result("seat", name="Bo") == [["Ada"], ["Ada", "Bo"]]
    async with driving(bench.engine) as user:
        await user.sees("The files hold an agent")
        user.app.ui.start(bench.call("confirm"))
        await user.sees("Sure?")
        assert user.calls[-1].live.progress == "half way"
        asking = user.calls[-1]
        assert await bench.result("look") == [["Ada", "Bo"], {"name": "Bo"}, 3]
        for question, answer in ("Sure?", "yes"), ("How many?", "2"):
            await user.sees(question)
            await user.gets_dialog()
            await user.types(answer)
            await user.press("enter")
        await until(lambda: asking.finished)
        assert asking.result == ["yes", 2]

        user.app.ui.start(bench.call("confirm"))
        await user.gets_dialog()
        await user.press("escape")
        await user.waits()
        assert user.calls[-1].error.message == "The user did not answer 'Sure?'."

        await user.says("/agent")
        await user.gets_dialog()
        await user.press("enter")
        await user.sees("Agent: LangGraph (langgraph).")


BY_HAND = """
    from dataclasses import dataclass
    from typing import Annotated
    from langchain_core.tools import InjectedToolArg, tool
    from langchain_openai import ChatOpenAI
    from langgraph.graph import MessagesState, StateGraph
    from langgraph.store.base import BaseStore

    @dataclass
    class Context:
        user_id: str = "ada"

    async def keep(text: str, user_id: Annotated[str, InjectedToolArg], store: Annotated[BaseStore, InjectedToolArg]):
        '''Keep a note.

        Args:
            text: What to keep.
        '''
        await store.aput((user_id,), text, {})
        return user_id

    @tool
    def clock():
        "The time."

    BY_NAME = {"clock": clock}

    def ask(state, runtime):
        kept = [each.key for each in runtime.store.search((runtime.context.user_id,))]
        system = {"role": "system", "content": f"Kept {kept}, asked {state['messages'][0].content}"}
        model = ChatOpenAI(model="scripted", base_url="%s").bind_tools([keep, *BY_NAME.values()])
        return {"messages": model.invoke([system, *state["messages"]])}

    graph = StateGraph(MessagesState, context_schema=Context).add_node(ask).set_entry_point("ask").compile()
"""


async def test_a_graph_without_a_tool_node_offers_what_it_binds_in_a_chat_and_in_an_eval(load, model):
    options = {"python": environments.more_frameworks(), "agent": "tools/kit.py:graph", "model": None, "api_base": None}
    bench = await load(BY_HAND % model.url, **options)
    model.script(calls(("keep", {"text": "tea"})))
    assert await bench.engine.ask("Hi") == "answered"
    assert model.requests[-1]["messages"][0]["content"] == "Kept ['tea'], asked Hi"
    assert model.answers() == ["ada"]
    offered = {each["function"]["name"]: each["function"] for each in model.requests[-1]["tools"]}
    assert (sorted(offered), offered["keep"]["description"]) == (["clock", "keep"], "Keep a note.")
    assert offered["keep"]["parameters"]["properties"] == {"text": {"type": "string", "description": "What to keep."}}

    write("evals/two.yaml", "cases: [{prompt: One, tool: none}, {prompt: Two, tool: none}]")
    async with driving(bench.engine) as user:
        before = list(bench.engine.timeline.entries)
        await user.press("f8")
        await user.gets_dialog()
        await user.press("enter")
        await user.sees("2/2")
        assert bench.engine.timeline.entries[len(before) :] == []
    systems = {each["messages"][0]["content"] for each in model.requests[2:]}
    assert systems == {"Kept ['tea'], asked One", "Kept ['tea'], asked Two"}
