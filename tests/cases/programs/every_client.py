"""One agent loop on each provider's client. Its tool is inline code. Odd cases are streamed.

Each case has two prompts. A client is a generator: it is sent a prompt or a list of (call, result) pairs, and yields
the reply's text and its calls, each as (id, name, arguments).
"""

import asyncio
import functools
import json
import os
import sys

URL = os.environ["PROVIDER_URL"]
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
FLAT = {"type": "function", "name": "work", "parameters": SCHEMA}
NESTED = {"type": "function", "function": {"name": "work", "parameters": SCHEMA}}


def chat_loop(ask):
    history, said = [], (yield)
    while True:
        if isinstance(said, str):
            history.append({"role": "user", "content": said})
        else:
            history += [{"role": "tool", "tool_call_id": call[0], "content": text} for call, text in said]
        text, calls = ask(history)
        made = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
            for id, name, given in calls
        ]
        history.append({"role": "assistant", "content": text} | ({"tool_calls": made} if made else {}))
        said = yield text, calls


def read_message(message):
    calls = message.get("tool_calls") or []
    return message.get("content"), [
        (each.get("id"), each["function"]["name"], parsed(each["function"]["arguments"])) for each in calls
    ]


def parsed(arguments):
    return json.loads(arguments) if isinstance(arguments, str) else arguments


def read_deltas(deltas):
    text, calls = "", {}
    for delta in deltas:
        text += delta.get("content") or ""
        for each in delta.get("tool_calls") or []:
            call = calls.setdefault(each["index"], {"id": each.get("id"), "function": {"name": "", "arguments": ""}})
            for name in "name", "arguments":
                call["function"][name] += each["function"].get(name) or ""
    return read_message({"content": text, "tool_calls": list(calls.values())})


def by_hand(post):
    def client(case, stream):
        def ask(history):
            lines = list(post(f"{URL}/v1/chat/completions", {"messages": history, "tools": [NESTED], "stream": stream}))
            if not stream:
                return read_message(json.loads(b"".join(lines))["choices"][0]["message"])
            chunks = [json.loads(line[5:]) for line in lines if line.startswith(b"data: {")]
            return read_deltas(choice["delta"] for chunk in chunks for choice in chunk["choices"])

        return chat_loop(ask)

    return client


@by_hand
def on_requests(url, body):
    import requests

    return requests.post(url, json=body, stream=body["stream"], timeout=60).iter_lines()


@by_hand
def on_urllib(url, body):
    import urllib.request

    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode())) as response:
        yield from response


@by_hand
def on_aiohttp(url, body):
    import aiohttp

    async def post():
        async with aiohttp.ClientSession(raise_for_status=True) as session, session.post(url, json=body) as response:
            return [line async for line in response.content] if body["stream"] else [await response.read()]

    return asyncio.run(post())


@functools.cache
def openai_client(azure=False):
    import openai

    if azure:
        return openai.AzureOpenAI(azure_endpoint=URL, api_key="k", api_version="v", max_retries=0)
    return openai.OpenAI(base_url=f"{URL}/v1", api_key="k", max_retries=0)


def openai_chat(case, stream, azure=False):
    def ask(history):
        given, completions = (
            {"model": "m", "messages": history, "tools": [NESTED]},
            openai_client(azure).chat.completions,
        )
        if not stream:
            return read_message(completions.create(**given).choices[0].message.model_dump())
        given["tools"] = [NESTED | {"function": NESTED["function"] | {"strict": True}}]
        with completions.stream(**given) as events:
            return read_message(events.get_final_completion().choices[0].message.model_dump())

    return chat_loop(ask)


def responses(case, stream, kept=None, background=False):
    client, history, more = openai_client(), [], {"conversation": f"conv_{case}"} if kept == "conversation" else {}
    said = yield
    while True:
        if isinstance(said, str):
            history.append({"role": "user", "content": said})
        else:
            history += [{"type": "function_call_output", "call_id": call[0], "output": text} for call, text in said]
        given = {"model": "m", "input": history, "tools": [FLAT], **more}
        if stream and not background:
            with client.responses.stream(**given) as events:
                reply = events.get_final_response()
        else:
            reply = client.responses.create(**given, **{"background": True} if background else {})
            first = reply.id
            while reply.status == "queued":
                reply = client.responses.retrieve(first)
        history = [] if kept else history + [each.model_dump(exclude_none=True) for each in reply.output]
        more |= {"previous_response_id": reply.id} if kept == "previous" else {}
        calls = [
            (each.call_id, each.name, json.loads(each.arguments))
            for each in reply.output
            if each.type == "function_call"
        ]
        said = yield reply.output_text, calls


@functools.cache
def anthropic_client(host):
    import anthropic

    if host == "bedrock":
        return anthropic.AnthropicBedrock(base_url=URL, aws_region="us-east-1", max_retries=0)
    if host == "vertex":
        return anthropic.AnthropicVertex(base_url=URL, region="r", project_id="p", access_token="t", max_retries=0)
    return anthropic.Anthropic(base_url=URL, api_key="k", max_retries=0)


def anthropic(case, stream, host="", kept=False):
    messages, history, thread = anthropic_client(host).messages, [], {"type": "create"}
    said = yield
    while True:
        results = (
            said
            if isinstance(said, str)
            else [{"type": "tool_result", "tool_use_id": call[0], "content": text} for call, text in said]
        )
        history.append({"role": "user", "content": results})
        given = {
            "model": "m",
            "max_tokens": 9,
            "messages": history,
            "tools": [{"name": "work", "input_schema": SCHEMA}],
        }
        given |= {"extra_body": {"thread": thread}} if kept else {}
        if stream:
            with messages.stream(**given) as events:
                reply = events.get_final_message()
        else:
            reply = messages.create(**given)
        history = [] if kept else [*history, {"role": "assistant", "content": reply.content}]
        thread = {"type": "continue", "previous_message_id": reply.id}
        text = "".join(each.text for each in reply.content if each.type == "text")
        said = yield text, [(each.id, each.name, each.input) for each in reply.content if each.type == "tool_use"]


@functools.cache
def gemini_client():
    from google import genai

    return genai.Client(api_key="k", http_options={"base_url": URL})


def gemini(case, stream):
    from google.genai.types import Part

    config = {"tools": [{"function_declarations": [{"name": "work", "parameters_json_schema": SCHEMA}]}]}
    talk, said = gemini_client().chats.create(model="m", config=config), (yield)
    while True:
        if not isinstance(said, str):
            said = [Part.from_function_response(name=call[1], response={"result": text}) for call, text in said]
        chunks = list(talk.send_message_stream(said)) if stream else [talk.send_message(said)]
        parts = [part for chunk in chunks for part in chunk.parts or []]
        calls = [(None, part.function_call.name, part.function_call.args) for part in parts if part.function_call]
        said = yield "".join(part.text or "" for part in parts), calls


def interactions(case, stream):
    more, said = {}, (yield)
    while True:
        if not isinstance(said, str):
            said = [
                {"type": "function_result", "call_id": call[0], "name": call[1], "result": text} for call, text in said
            ]
        reply = gemini_client().interactions.create(model="m", input=said, tools=[FLAT], stream=stream, **more)
        if stream:
            text, calls = "", {}
            for event in reply:
                if event.event_type == "interaction.created":
                    more = {"previous_interaction_id": event.interaction.id}
                elif event.event_type == "step.start" and event.step.type == "function_call":
                    calls[event.index] = [event.step.id, event.step.name, ""]
                elif event.event_type == "step.delta" and event.delta.type == "arguments_delta":
                    calls[event.index][2] += event.delta.arguments
                elif event.event_type == "step.delta" and event.delta.type == "text":
                    text += event.delta.text
            said = yield text, [(id, name, json.loads(given)) for id, name, given in calls.values()]
        else:
            more = {"previous_interaction_id": reply.id}
            text = "".join(each.content[0].text for each in reply.steps if each.type == "model_output")
            said = yield (
                text,
                [(each.id, each.name, each.arguments) for each in reply.steps if each.type == "function_call"],
            )


def ollama(case, stream):
    from ollama import Client

    client, history, said = Client(URL), [], (yield)
    while True:
        history += (
            [{"role": "user", "content": said}]
            if isinstance(said, str)
            else [{"role": "tool", "content": text} for _, text in said]
        )
        reply = client.chat("m", history, tools=[NESTED], stream=stream)
        pieces = [each.message for each in (reply if stream else [reply])]
        text, calls = (
            "".join(each.content for each in pieces),
            [call for each in pieces for call in each.tool_calls or []],
        )
        history.append({"role": "assistant", "content": text, "tool_calls": calls})
        said = yield text, [(None, each.function.name, each.function.arguments) for each in calls]


def cohere(case, stream):
    from cohere import ClientV2

    client = ClientV2("k", base_url=URL)

    def delta(event):
        if event.type == "content-delta":
            return {"content": event.delta.message.content.text}
        is_call = event.type in ("tool-call-start", "tool-call-delta")
        return {"tool_calls": [event.delta.message.tool_calls.model_dump() | {"index": event.index}]} if is_call else {}

    def ask(history):
        if stream:
            return read_deltas(map(delta, client.chat_stream(model="m", messages=history, tools=[NESTED])))
        message = client.chat(model="m", messages=history, tools=[NESTED]).message
        return read_message(message.model_dump() | {"content": "".join(each.text for each in message.content or [])})

    return chat_loop(ask)


@functools.cache
def mistral_client():
    from mistralai.client import Mistral

    return Mistral(api_key="k", server_url=URL)


def mistral_agents(case, stream):
    """The tools are the agent's own, so no request offers them."""
    return chat_loop(
        lambda history: read_message(
            mistral_client().agents.complete(agent_id="a", messages=history).choices[0].message.model_dump()
        )
    )


def mistral_conversations(case, stream):
    conversations, given, said = mistral_client().beta.conversations, {"model": "m", "tools": [NESTED]}, (yield)
    while True:
        inputs = (
            said
            if isinstance(said, str)
            else [{"type": "function.result", "tool_call_id": call[0], "result": text} for call, text in said]
        )
        reply = getattr(conversations, ("start" if "model" in given else "append") + "_stream" * stream)(
            inputs=inputs, **given
        )
        entries = [each.data for each in reply] if stream else [reply, *reply.outputs]
        given, calls = {"conversation_id": entries[0].conversation_id}, {}
        for each in entries:
            if hasattr(each, "tool_call_id"):
                calls[each.tool_call_id] = calls.get(each.tool_call_id, "") + each.arguments
        said = yield (
            "".join(getattr(each, "content", "") for each in entries),
            [(id, "work", json.loads(text)) for id, text in calls.items()],
        )


@functools.cache
def bedrock_client():
    import boto3

    return boto3.client("bedrock-runtime", endpoint_url=URL)


def converse(case, stream):
    history, said = [], (yield)
    while True:
        results = (
            [{"text": said}]
            if isinstance(said, str)
            else [{"toolResult": {"toolUseId": call[0], "content": [{"text": text}]}} for call, text in said]
        )
        history.append({"role": "user", "content": results})
        given = {
            "modelId": "a.b:0",
            "messages": history,
            "toolConfig": {"tools": [{"toolSpec": {"name": "work", "inputSchema": {"json": SCHEMA}}}]},
        }
        blocks = (
            read_converse(bedrock_client().converse_stream(**given)["stream"])
            if stream
            else bedrock_client().converse(**given)["output"]["message"]["content"]
        )
        history.append({"role": "assistant", "content": blocks})
        uses = [each["toolUse"] for each in blocks if "toolUse" in each]
        said = yield (
            "".join(each.get("text", "") for each in blocks),
            [(each["toolUseId"], each["name"], each["input"]) for each in uses],
        )


def read_converse(events):
    blocks = {}
    for event in events:
        ((kind, given),) = event.items()
        block = blocks.setdefault(given["contentBlockIndex"], {}) if "contentBlockIndex" in given else {}
        if kind == "contentBlockStart":
            block["toolUse"] = given["start"]["toolUse"] | {"input": ""}
        elif kind == "contentBlockStop" and "toolUse" in block:
            block["toolUse"]["input"] = json.loads(block["toolUse"]["input"])
        elif "toolUse" in (delta := given.get("delta", {})):
            block["toolUse"]["input"] += delta["toolUse"]["input"]
        elif "text" in delta:
            block["text"] = block.get("text", "") + delta["text"]
        elif delta:
            block.setdefault("reasoningContent", {"reasoningText": {}})["reasoningText"].update(
                delta["reasoningContent"]
            )
    return list(blocks.values())


CLIENTS = {
    "requests": on_requests,
    "urllib": on_urllib,
    "aiohttp": on_aiohttp,
    "openai_chat": openai_chat,
    "azure": functools.partial(openai_chat, azure=True),
    "responses": responses,
    "responses_previous": functools.partial(responses, kept="previous"),
    "responses_conversation": functools.partial(responses, kept="conversation"),
    "responses_background": functools.partial(responses, kept="previous", background=True),
    "anthropic": anthropic,
    "anthropic_thread": functools.partial(anthropic, kept=True),
    "anthropic_bedrock": functools.partial(anthropic, host="bedrock"),
    "anthropic_vertex": functools.partial(anthropic, host="vertex"),
    "gemini": gemini,
    "interactions": interactions,
    "ollama": ollama,
    "cohere": cohere,
    "mistral_agents": mistral_agents,
    "mistral_conversations": mistral_conversations,
    "converse": converse,
}

if __name__ == "__main__":
    for case, name in enumerate(sys.argv[1:]):
        next(talk := CLIENTS[name](case, bool(case % 2)))
        for prompt in f"case {case}", "and then":
            text, calls = talk.send(prompt)
            while calls:
                for _, _, given in calls:
                    print("RAN", given["n"])
                text, calls = talk.send([(call, f"did {call[2]['n']}") for call in calls])
            print("SAID", text.split()[-1])
