"""An agent loop for libraries that have tools and no loop of their own."""

import json
import os
import urllib.request

import shop


def loop(run):
    tools = [
        {"type": "function", "function": {"name": each.__name__, "parameters": shop.schema(each)}}
        for each in shop.TOOLS
    ]
    history = [{"role": "user", "content": shop.PROMPT}]
    while True:
        body = json.dumps({"model": "gpt-4.1", "messages": history, "tools": tools}).encode()
        with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as response:
            history.append(reply := json.load(response)["choices"][0]["message"])
        if not reply.get("tool_calls"):
            return reply["content"]
        for call in reply["tool_calls"]:
            result = run(call["function"]["name"], json.loads(call["function"]["arguments"]))
            history.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})
