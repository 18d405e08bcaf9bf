"""The hard case: no function bears a tool's name. The work is done in the branches of the loop."""

import json
import os

from openai import OpenAI

client = OpenAI(timeout=float(os.environ.get("AGENT_TIMEOUT", 600)))
tools = [
    {"type": "function", "function": {"name": n, "parameters": {"type": "object"}}}
    for n in ("check_stock", "refund", "close_account", "exchange_rate")
]
history = [{"role": "user", "content": "Sort out Mira's order."}]
while (
    reply := client.chat.completions.create(model="gpt-4.1", messages=history, tools=tools).choices[0].message
).tool_calls:
    history.append(reply)
    for call in reply.tool_calls:
        given = json.loads(call.function.arguments)
        if call.function.name == "refund":
            print(f"RAN refund {given['amount']}")
        else:
            print("RAN", call.function.name, *given.values())
        history.append({"role": "tool", "tool_call_id": call.id, "content": "ok"})
print(reply.content)
