"""A hand-written, streamed Messages loop that reports a tool's exception to the model."""

import shop
from anthropic import Anthropic

client = Anthropic()
tools = [{"name": f.__name__, "input_schema": shop.schema(f)} for f in shop.TOOLS]
history = [{"role": "user", "content": shop.PROMPT}]
while True:
    with client.messages.stream(model="claude-scripted", max_tokens=500, messages=history, tools=tools) as stream:
        reply = stream.get_final_message()
    if reply.stop_reason != "tool_use":
        break
    results = []
    for call in (b for b in reply.content if b.type == "tool_use"):
        try:
            outcome = {"content": getattr(shop, call.name)(**call.input)}
        except Exception as error:
            outcome = {"content": repr(error), "is_error": True}
        results.append({"type": "tool_result", "tool_use_id": call.id, **outcome})
    history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
print(reply.content[0].text)
