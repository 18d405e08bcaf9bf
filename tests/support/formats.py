"""A model's reply in each provider's format, streamed or not. Written from the SDKs' types, apart from our readers.

Each function takes the request's body, the reply's number, its text, its [name, arguments] calls and, optionally, a
reasoning signature. It returns the JSON of the reply, or a list of events.
"""

import json


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _functions(step, calls):
    return [
        {"id": f"call_{step}_{i}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for i, (name, given) in enumerate(calls)
    ]


def chat(body, step, text, calls, signature=None):
    made, end = _functions(step, calls), "tool_calls" if calls else "stop"
    head = {"id": f"chatcmpl-{step}", "created": 1790000000, "model": body.get("model", "m")}
    usage = {"prompt_tokens": 40, "completion_tokens": 12, "total_tokens": 52}
    if not body.get("stream"):
        message = {"role": "assistant", "content": text} | ({"tool_calls": made} if made else {})
        choice = {"index": 0, "message": message, "finish_reason": end}
        return head | {"object": "chat.completion", "usage": usage, "choices": [choice]}
    deltas = [{"role": "assistant"}, *({"content": half} for half in (halves(text) if text else ()))]
    for i, call in enumerate(made):
        function = call["function"]
        deltas.append({"tool_calls": [call | {"index": i, "function": function | {"arguments": ""}}]})
        deltas += [
            {"tool_calls": [{"index": i, "function": {"arguments": each}}]} for each in halves(function["arguments"])
        ]
    head["object"] = "chat.completion.chunk"
    chunks = [
        head | {"choices": [{"index": 0, "delta": each, "finish_reason": None if each else end}]}
        for each in [*deltas, {}]
    ]
    return [*chunks, head | {"choices": [], "usage": usage}, "[DONE]"]


def responses(body, step, text, calls, signature=None):
    part = {"type": "output_text", "text": text, "annotations": []}
    items = [{"type": "reasoning", "id": f"rs_{step}", "summary": [], "encrypted_content": signature}] * bool(signature)
    items += [
        {"type": "message", "id": f"msg_{step}", "role": "assistant", "status": "completed", "content": [part]}
    ] * bool(text)
    items += [
        {"type": "function_call", "id": f"fc_{call['id'][5:]}", "call_id": call["id"], "status": "completed"}
        | call["function"]
        for call in _functions(step, calls)
    ]
    usage = {
        "input_tokens": 40,
        "output_tokens": 12,
        "total_tokens": 52,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    whole = {"id": f"resp_{step}", "object": "response", "created_at": 1790000000, "model": body["model"]}
    whole |= {"status": "completed", "output": items, "usage": usage}
    whole |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    if not body.get("stream"):
        return whole
    events = [{"type": "created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}]
    for i, item in enumerate(items):
        at = {"output_index": i, "item_id": item["id"]}
        empty = {name: type(item[name])() for name in ("arguments", "content") if name in item}
        events.append({"type": "output_item.added", "output_index": i, "item": item | empty})
        if "arguments" in item:
            events += [
                at | {"type": "function_call_arguments.delta", "delta": each} for each in halves(item["arguments"])
            ]
            events.append(
                at | {"type": "function_call_arguments.done", "name": item["name"], "arguments": item["arguments"]}
            )
        elif "content" in item:
            at["content_index"] = 0
            events.append(at | {"type": "content_part.added", "part": part | {"text": ""}})
            events += [at | {"type": "output_text.delta", "delta": each, "logprobs": []} for each in halves(text)]
        events.append({"type": "output_item.done", "output_index": i, "item": item})
    events.append({"type": "completed", "response": whole})
    return [each | {"type": f"response.{each['type']}", "sequence_number": n} for n, each in enumerate(events)]


def messages(body, step, text, calls, signature=None):
    blocks = [{"type": "thinking", "thinking": "Hm.", "signature": signature}] * bool(signature)
    blocks += [{"type": "text", "text": text}] * bool(text)
    blocks += [
        {"type": "tool_use", "id": f"toolu_{step}_{i}", "name": name, "input": given}
        for i, (name, given) in enumerate(calls)
    ]
    end = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 40, "output_tokens": 12, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    whole = {"id": f"msg_{step}", "type": "message", "role": "assistant", "model": body.get("model", "m")}
    whole |= {"content": blocks, "usage": usage} | end
    if not body.get("stream"):
        return whole
    events = [{"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}]
    for i, block in enumerate(blocks):
        if "input" in block:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": each} for each in halves(json.dumps(block["input"]))]
        else:
            empty = {name: "" for name in block if name != "type"}
            deltas = [{"type": "text_delta", "text": each} for each in halves(text)] if "text" in block else []
            deltas = deltas or [{"type": f"{name}_delta", name: block[name]} for name in empty]
        events.append({"type": "content_block_start", "index": i, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": i, "delta": each} for each in deltas]
        events.append({"type": "content_block_stop", "index": i})
    return [*events, {"type": "message_delta", "delta": end, "usage": {"output_tokens": 12}}, {"type": "message_stop"}]


def gemini(body, step, text, calls, signature=None):
    def reply(parts, **ending):
        usage = {"promptTokenCount": 40, "candidatesTokenCount": 12, "totalTokenCount": 52}
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0} | ending
        return {"candidates": [candidate], "modelVersion": "scripted", "responseId": f"r{step}", "usageMetadata": usage}

    made = [{"functionCall": {"name": name, "args": given}} for name, given in calls]
    if signature and made:
        made[0]["thoughtSignature"] = signature
    said = [{"text": text}] * bool(text)
    if not body.get("stream"):
        return reply(said + made, finishReason="STOP")
    parts = [{"text": each} for each in halves(text)] + made if said and made else said + made
    return [*(reply([each]) for each in parts[:-1]), reply(parts[-1:], finishReason="STOP")]


def ollama(body, step, text, calls, signature=None):
    def reply(content, made, **ending):
        message = {"role": "assistant", "content": content or "", "tool_calls": made}
        return {
            "model": body["model"],
            "created_at": "2026-01-01T00:00:00Z",
            "message": message,
            "done": bool(ending),
        } | ending

    made = [{"function": {"name": name, "arguments": given}} for name, given in calls]
    if not body.get("stream"):
        return reply(text, made, done_reason="stop")
    return [reply(text, []), *(reply("", [each]) for each in made), reply("", [], done_reason="stop")]


def cohere(body, step, text, calls, signature=None):
    made, content = _functions(step, calls), [{"type": "text", "text": text}] * bool(text)
    end = {
        "finish_reason": "TOOL_CALL" if calls else "COMPLETE",
        "usage": {"tokens": {"input_tokens": 40, "output_tokens": 12}},
    }
    if not body.get("stream"):
        return {
            "id": f"r{step}",
            "message": {"role": "assistant", "content": content, "tool_calls": made or None},
        } | end

    def part(kind, member, index, start, pieces):
        yield {"type": f"{kind}-start", "index": index, "delta": {"message": {member: start}}}
        yield from ({"type": f"{kind}-delta", "index": index, "delta": {"message": {member: each}}} for each in pieces)
        yield {"type": f"{kind}-end", "index": index}

    opening = {"role": "assistant", "content": [], "tool_plan": "", "tool_calls": [], "citations": []}
    events = [{"type": "message-start", "id": f"r{step}", "delta": {"message": opening}}]
    if text:
        events += part("content", "content", 0, {"type": "text", "text": ""}, [{"text": each} for each in halves(text)])
    for i, call in enumerate(made):
        pieces = [{"function": {"arguments": each}} for each in halves(call["function"]["arguments"])]
        events += part("tool-call", "tool_calls", i, call | {"function": call["function"] | {"arguments": ""}}, pieces)
    return [*events, {"type": "message-end", "delta": end}, "[DONE]"]


def converse(body, step, text, calls, signature=None):
    blocks = [{"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": signature}}}] * bool(signature)
    blocks += [{"text": text}] * bool(text)
    blocks += [
        {"toolUse": {"toolUseId": f"use_{step}_{i}", "name": name, "input": given}}
        for i, (name, given) in enumerate(calls)
    ]
    end = {"stopReason": "tool_use" if calls else "end_turn"}
    figures = {"usage": {"inputTokens": 40, "outputTokens": 12, "totalTokens": 52}, "metrics": {"latencyMs": 1}}
    if not body.get("stream"):
        return {"output": {"message": {"role": "assistant", "content": blocks}}} | end | figures
    events = [{"messageStart": {"role": "assistant"}}]
    for i, block in enumerate(blocks):
        at = {"contentBlockIndex": i}
        if use := block.get("toolUse"):
            events.append(
                {"contentBlockStart": at | {"start": {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}}}
            )
            deltas = [{"toolUse": {"input": each}} for each in halves(json.dumps(use["input"]))]
        elif "text" in block:
            deltas = [{"text": each} for each in halves(text)]
        else:
            deltas = [{"reasoningContent": {"text": "Hm."}}, {"reasoningContent": {"signature": signature}}]
        events += [*({"contentBlockDelta": at | {"delta": each}} for each in deltas), {"contentBlockStop": at}]
    return [*events, {"messageStop": end}, {"metadata": figures}]


def interactions(body, step, text, calls, signature=None):
    steps = [{"type": "thought", "signature": signature}] * bool(signature)
    steps += [{"type": "model_output", "content": [{"type": "text", "text": text}]}] * bool(text)
    steps += [
        {"type": "function_call", "id": f"fn_{step}_{i}", "name": name, "arguments": given}
        for i, (name, given) in enumerate(calls)
    ]
    head = {"id": f"int_{step}", "status": "requires_action" if calls else "completed"}
    head["usage"] = {"total_input_tokens": 40, "total_output_tokens": 12}
    if not body.get("stream"):
        return head | {"steps": steps}
    events = [{"event_type": "interaction.created", "interaction": {"id": head["id"], "status": "in_progress"}}]
    for i, each in enumerate(steps):
        start, deltas = {"type": each["type"]}, [{"type": "thought_signature", "signature": signature}]
        if "content" in each:
            deltas = [{"type": "text", "text": half} for half in halves(text)]
        elif "arguments" in each:
            start = each | {"arguments": {}}
            deltas = [{"type": "arguments_delta", "arguments": half} for half in halves(json.dumps(each["arguments"]))]
        events.append({"event_type": "step.start", "index": i, "step": start})
        events += [{"event_type": "step.delta", "index": i, "delta": delta} for delta in deltas]
        events.append({"event_type": "step.stop", "index": i})
    return [*events, {"event_type": "interaction.completed", "interaction": head}, "[DONE]"]


def mistral(body, step, text, calls, signature=None):
    outputs = [{"type": "message.output", "id": f"msg_{step}", "role": "assistant", "content": text}] * bool(text)
    outputs += [
        {"type": "function.call", "id": f"fc_{call['id']}", "tool_call_id": call["id"]} | call["function"]
        for call in _functions(step, calls)
    ]
    head = {"conversation_id": body.get("conversation", "conv_1")}
    usage = {"usage": {"prompt_tokens": 40, "completion_tokens": 12}}
    if not body.get("stream"):
        return head | usage | {"object": "conversation.response", "outputs": outputs}
    events = [{"type": "conversation.response.started"} | head]
    for i, each in enumerate(outputs):
        member = "content" if "content" in each else "arguments"
        events += [
            each | {"type": f"{each['type']}.delta", "output_index": i, member: half} for half in halves(each[member])
        ]
    return [*events, {"type": "conversation.response.done"} | usage]


def as_bytes(reply, path):
    """The content type and the body."""
    if not isinstance(reply, list):
        return "application/json", json.dumps(reply).encode() + b"\n"
    if path.endswith("/api/chat"):
        return "application/x-ndjson", "".join(json.dumps(each) + "\n" for each in reply).encode()
    if path.startswith("/model/"):
        from playground.traffic.streams import encode  # botocore, in the program, checks this framing

        return "application/vnd.amazon.eventstream", encode("aws", reply)
    lines = []
    for event in reply:
        name = isinstance(event, dict) and (event.get("type") or event.get("event_type"))
        lines += [f"event: {name}\n"] * bool(name) + [
            f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
        ]
    return "text/event-stream", "".join(lines).encode()


ROUTES = {
    "/completions": chat,
    "/responses": responses,
    "/messages": messages,
    "/invoke": messages,
    "/invoke-with-response-stream": messages,
    "awPredict": messages,
    "enerateContent": gemini,
    "/api/chat": ollama,
    "/v2/chat": cohere,
    "/converse": converse,
    "/converse-stream": converse,
    "/interactions": interactions,
}


def for_path(path):
    if path.startswith("/v1/conversations"):
        return mistral
    return next((write for end, write in ROUTES.items() if path.endswith(end)), None)
