"""Deciding calls in the reply: odd traffic, what a tool declares, and the program's own approval step."""

import asyncio
import json
import re
import sys
import threading
from pathlib import Path

import pytest
from support import Person, environments, formats, playground, until, write
from support.programs import Watched, program, watched

from playground.engine.approval import Decision
from playground.settings import Rule

pytestmark = pytest.mark.slow

INLINE = """
    from agent_loop import loop
    loop(lambda name, given: open("ran", "a").write(name), "wipe")
"""
POST = """
    import httpx2, os
    def post(path, body): return httpx2.post(os.environ["OPENAI_BASE_URL"] + path, json=body)
"""
GO = [{"role": "user", "content": "go"}]
WIPE = formats.chat({}, 0, None, [["wipe", {"n": 1}]])


def answering(reply, content_type="application/json"):
    data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
    return lambda handler, body: (200, content_type, data)


async def test_a_call_to_a_tool_that_was_never_offered_is_decided_too(providers):
    providers.script += [[["burn", {}]], "Done."]
    run = await watched(program(INLINE), approve="none")
    assert run.output == "Done."
    assert not Path("ran").exists()


@pytest.mark.parametrize("rule", [Rule("deny", "wi*", {"n": 1}), Rule("ask", "wipe", {"n": 1})])
async def test_a_rule_about_arguments_that_only_the_program_can_read_brings_a_question(providers, rule):
    odd = {"n": 1, "rate": float("nan")}
    providers.script += [[["wipe", odd], ["other", odd]], "Done."]
    await watched(program(INLINE), person := Person(Decision("deny")), rules=[rule, Rule("allow", "*")])
    assert Path("ran").read_text() == "other"
    assert ["no JSON object" in each.why for each in person.questions] == [True]


async def test_a_model_that_keeps_asking_for_what_is_denied_meets_max_steps(providers):
    providers.script += [[["wipe", {}]]]
    run = await watched(program(INLINE), approve="none", max_steps=3)
    assert len(providers.requests) == 3
    assert run.status == 0
    assert run.output.startswith("wipe: Denied.")
    assert not Path("ran").exists()


async def test_our_own_follow_up_is_retried(providers):
    statuses = [200, 429]

    def flaky(handler, body):
        return statuses.pop(), "application/json", json.dumps(formats.chat({}, 1, "Done.", [])).encode()

    providers.script += [[["wipe", {}]], flaky]
    assert (await watched(program(INLINE), approve="none")).output == "Done."


async def test_text_reaches_the_program_while_its_calls_are_held(providers):
    may_go_on = threading.Event()

    def slowly(handler, body):
        events = formats.as_bytes(formats.chat(body, 0, "One moment.", [["wipe", {}]]), "")[1].split(b"\n\n")

        def pieces():
            yield b"\n\n".join([*events[:3], b""])
            may_go_on.wait(60)
            yield b"\n\n".join(events[3:])

        return 200, "text/event-stream", pieces()

    providers.script += [slowly]
    source = f"""
        import httpx2, os
        body = dict(model="m", stream=True, messages={GO})
        with httpx2.stream("POST", os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body) as response:
            for line in response.iter_lines(): print(line)
    """
    answer = asyncio.get_running_loop().create_future()
    run = Watched(program(source), lambda question: answer)
    await until(lambda: "oment." in run.output)
    may_go_on.set()
    await until(lambda: run.runner.is_asking)
    assert "wipe" not in run.output
    answer.set_result(Decision("run"))
    assert "wipe" in (await run.ended()).output


async def test_a_reply_with_calls_is_decided_wherever_it_comes_from(providers):
    providers.script += [answering(WIPE)]
    run = await watched(
        program(POST + '    print(post("/ask", {"question": "go"}).json()["choices"][0]["message"])'), approve="none"
    )
    assert [call.status for call in run.calls] == ["denied"]
    assert "tool_calls" not in run.output


async def test_other_traffic_and_replies_that_cannot_be_read_pass_untouched(providers):
    replies = [
        answering(b"<html>Sign in</html>", "text/html"),
        answering(b""),
        answering(b'data: {"choices": [{"delta": {"content": "a"}}]}\n\ndata: {"cho', "text/event-stream"),
        answering({"choices": 7}),
        answering({"saved": [WIPE["choices"][0]["message"]]}),
    ]
    providers.script += [lambda handler, body: replies.pop(0)(handler, body)]
    expected = [each(None, None)[2] for each in replies]
    source = f"""
    for _ in range(4): print(post("/chat/completions", dict(model="m", functions=None, messages={GO})).content)
    os.environ["OPENAI_BASE_URL"] = os.environ["OPENAI_BASE_URL"].replace("127.0.0.1", "localhost")
    print(post("/api/chat", dict(prompt="hi")).content)
    """
    run = await watched(program(POST + source), approve="none")
    assert run.output.split("\n") == list(map(str, expected))
    assert run.calls == []


@pytest.mark.parametrize(
    "path, body, reply",
    [
        ("/think", {"goal": "go", "tools": [{"name": "wipe"}]}, {"do": "wipe"}),
        ("/chat/completions", {"model": "m", "messages": GO}, {"answer": {"tool_calls": [{"name": "wipe"}]}}),
    ],
    ids=["request", "reply"],
)
async def test_traffic_that_may_hold_calls_and_cannot_be_read_is_asked_about(providers, path, body, reply):
    providers.script += [answering(reply)]
    command = program(POST + f"    for _ in range(2): print(post({path!r}, {body}).text)")
    refused = await watched(command, approve="none")
    assert refused.status == 70
    assert "wipe" not in refused.output
    allowed = await watched(command, person := Person())
    assert allowed.output.count("wipe") == 2
    assert len(person.questions) == 1


def test_the_refusal_of_unreadable_traffic_names_the_rule_that_lets_it_pass(providers):
    providers.script += [answering({})]
    command = program(POST + """    post("/odd", dict(tools=[dict(name="wipe", parameters={})]))""")
    write("playground.toml", 'rules = [{action = "deny", tool = "wipe"}]')
    refused = playground("run", "--approve", "all", "--", *command)
    assert (refused.returncode, "--approve all" in refused.stderr) == (70, False)
    rule = re.search(r"playground.toml: (.*)", refused.stderr)[1]
    write("playground.toml", f'rules = [{{action = "deny", tool = "wipe"}}, {rule}]')
    assert playground("run", "--", *command).returncode == 0


@pytest.mark.parametrize("client", ["websockets", "websocket", "aiohttp"])
async def test_a_websocket_that_brings_a_call_is_asked_about(client):
    source = """
        import asyncio, json, sys, threading
        from websockets.sync.server import serve
        def echo(socket):
            for message in socket: socket.send(message)
        server = serve(echo, "127.0.0.1", 0)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        messages = ["hello", json.dumps({"type": "function_call"})]
        async def on_aiohttp():
            import aiohttp
            async with aiohttp.ClientSession() as session, session.ws_connect(url) as socket:
                for each in messages: print(await socket.send_str(each) or await socket.receive_str())
        if sys.argv[1] == "aiohttp": sys.exit(asyncio.run(on_aiohttp()))
        import websocket, websockets.sync.client
        socket = (websocket.create_connection if sys.argv[1] == "websocket" else websockets.sync.client.connect)(url)
        for each in messages:
            socket.send(each)
            print(socket.recv())
    """
    run = await watched([environments.sdks(), str(write("agent.py", source)), client], approve="none")
    assert run.status == 70
    assert "hello" in run.output
    assert "function_call" not in run.output


async def test_hosted_tools_are_shown_and_an_mcp_approval_and_a_namespace_are_decided(providers):
    output = [
        {"type": "web_search_call", "id": "ws", "action": {"query": "tea"}},
        {"type": "mcp_approval_request", "id": "a1", "name": "drop_table", "arguments": "{}"},
        {"type": "function_call", "call_id": "c1", "name": "erase", "namespace": "production", "arguments": "{}"},
        {"type": "shell_call", "call_id": "c2", "action": {"commands": ["rm x"]}},
    ]
    providers.script += [answering({"id": "resp_0", "object": "response", "output": output}), "Done."]
    tools = [{"type": "namespace", "name": "production", "tools": [{"type": "function", "name": "erase"}]}]
    source = POST + f'    print(post("/responses", dict(model="m", input="go", tools={tools})).json()["output"])'
    run = await watched(program(source), Person(Decision("deny"), Decision("deny")), rules=[Rule("deny", "erase")])
    assert [(call.tool, call.decided.by) for call in run.calls] == [
        ("drop_table", "you"),
        ("production.erase", "rule: deny erase"),
        ("shell", "you"),
    ]
    assert [note.text for note in run.notes if note.kind == "hosted"] == [
        'The provider ran web_search(action={"query": "tea"})'
    ]
    answers = providers.requests[1][1]["input"][-3:]
    assert [each["type"] for each in answers] == ["mcp_approval_response", "function_call_output", "shell_call_output"]
    assert answers[0]["approve"] is False
    assert "Done." in run.output


async def test_a_call_stays_open_until_its_late_result(providers):
    call = {"type": "function_call", "call_id": "c1", "name": "wipe", "arguments": "{}", "async": True}
    providers.script += [answering({"id": "resp_0", "object": "response", "output": [call]}), "Meanwhile.", "Done."]
    source = """
    def wipe(): return "wiped"
    post("/responses", dict(model="m", input="go"))
    post("/responses", dict(model="m", input="and", previous_response_id="resp_0"))
    result = dict(type="function_call_output", call_id="c1", output=wipe())
    post("/responses", dict(model="m", input=[result], previous_response_id="resp_1"))
    """
    run = await watched(program(POST + source))
    assert [(call.result, call.sent, call.marks) for call in run.calls] == [("wiped", "wiped", [])]


async def test_a_result_for_a_call_that_no_reply_made_raises_an_alarm(providers):
    providers.script += ["Hello."]
    source = """
        from agent_loop import ask
        ask(history := [{"role": "user", "content": "go"}])
        history += [{"role": "user", "content": "on"}, %r]
        history += [{"role": "tool", "tool_call_id": "call_0_0", "content": "wiped"}]
        ask(history)
    """
    run = await watched(program(source % WIPE["choices"][0]["message"]))
    assert [call.marks for call in run.calls] == [["PASSED NO GATE"]]


async def test_what_a_tool_declares_holds(providers):
    secrets = {"masked": "Zq81xPw93LmT", "untraced": "Kd72nBv4TmL3", "typed": "Xy77hunter2Q"}
    calls = [[name, {"code": value}] for name, value in secrets.items()]
    providers.script += [[*calls, ["risky", {"n": 1}], ["risky", {"n": 900}], ["defaulted", {}]], "Done."]
    source = """
        from agent_loop import loop
        from playground import tool
        from pydantic import SecretStr
        @tool(trace_mask=["code"])
        def masked(code: str): return "ok"
        @tool(trace=False)
        def untraced(code: str): return code[::-1]
        def typed(code: SecretStr): return "ok"
        @tool(requires_approval=lambda values: values["n"] > 100)
        def risky(n: int): return n
        def defaulted(n=7): return n
        loop(lambda name, given: globals()[name](**given), "masked", "untraced", "typed", "risky", "defaulted")
    """
    rules = [Rule("allow", "*"), Rule("deny", "defaulted", {"n": 7})]
    run = await watched(program(source), person := Person(Decision("deny")), rules=rules)
    assert [question.call.arguments for question in person.questions] == [{"n": 900}]
    assert [call.status for call in run.calls] == ["ok"] * 4 + ["denied"] * 2
    saved = run.session.path.read_text()
    assert [each for each in [*secrets.values(), secrets["untraced"][::-1]] if each in saved] == []


OWN_APPROVAL = {
    "by hand": """
        from agent_loop import loop
        def order(n): return print("RAN", n)
        loop(lambda name, given: order(**given) if given["n"] < 100 else "Rejected: too many.", "order")
    """,
    "agents": """
        from agents import Agent, Runner, function_tool
        @function_tool(needs_approval=True)
        def order(n: int) -> None: print("RAN", n)
        result = Runner.run_sync(agent := Agent(name="baker", tools=[order]), "go")
        while result.interruptions:
            state = result.to_state()
            for each in result.interruptions: (state.reject if "800" in each.arguments else state.approve)(each)
            result = Runner.run_sync(agent, state)
    """,
}


@pytest.mark.parametrize("kind", OWN_APPROVAL)
async def test_a_call_that_the_program_rejects_is_denied_by_the_program(providers, kind):
    providers.script += [[["order", {"n": 800}]], [["order", {"n": 5}]], "Done."]
    python = environments.frameworks() if kind == "agents" else sys.executable
    run = await watched([python, program(OWN_APPROVAL[kind])[1]])
    assert [(call.status, call.decided.by) for call in run.calls] == [("denied", "the program"), ("ok", "you")]
    assert run.output.count("RAN") == 1
    assert [note.text for note in run.notes if note.severity != "information"] == []


async def test_a_frameworks_seam_is_not_trusted_with_another_loops_call_of_the_same_name(providers):
    providers.script += [[["wipe", {"n": 1}]], "Done."]
    source = """
        from agent_loop import loop
        from pydantic_ai import Agent
        def wipe(n: int): open("ran", "w")
        Agent("openai-chat:gpt-4.1", tools=[wipe]).run_sync("go")
        loop(lambda name, given: wipe(**given), "wipe", prompt="again")
    """
    run = await watched([environments.frameworks(), program(source)[1]], approve="none")
    assert [(call.spec.kind, call.status) for call in run.calls[:1]] == [("pydantic-ai", "denied")]
    assert [call.status for call in run.calls[1:]] == ["denied"]
    assert not Path("ran").exists()


async def test_a_request_on_the_side_does_not_take_the_notebook(providers):
    providers.script += ["Done."]
    run = await watched(program("from agent_loop import loop; loop(None, 'look'); loop(None, prompt='A title?')"))
    assert (len(run.timeline.branches), run.timeline.branch.id) == (2, "main")
