"""A hand-written Chat Completions loop. Its table of functions is built before any request, and it catches nothing."""

import json
import os

from openai import OpenAI
from shop import PROMPT, TOOLS, schema

TABLE = {f.__name__: f for f in TOOLS}
client = OpenAI(timeout=float(os.environ.get("AGENT_TIMEOUT", 600)))
tools = [{"type": "function", "function": {"name": n, "parameters": schema(f)}} for n, f in TABLE.items()]
history = [{"role": "user", "content": PROMPT}]
while True:
    reply = client.chat.completions.create(model="gpt-4.1", messages=history, tools=tools).choices[0].message
    history.append(reply)
    if not reply.tool_calls:
        break
    for call in reply.tool_calls:
        result = TABLE[call.function.name](**json.loads(call.function.arguments))
        history.append({"role": "tool", "tool_call_id": call.id, "content": result})
print(reply.content)
