"""A small agent that knows nothing of the playground, with a bug to find: playground run -- python examples/agent.py

Ask "What do 12 mugs cost?" It needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server such as Ollama. An argument names
the model. demo.py runs it on the starter model.
"""

import json
import os
import sys

from openai import OpenAI

PRICES = {"kettle": 39.0, "teapot": 24.5, "mug": 8.0}
PERCENT_OFF = os.environ.get("PERCENT_OFF", "10")
MODEL = sys.argv[1] if sys.argv[1:] else "gpt-4.1-mini"


def quote(product: str, quantity: int) -> dict:
    euros = PRICES[product.lower().removesuffix("s")] * quantity
    if quantity >= 10:
        euros -= euros * PERCENT_OFF / 100
    return {"product": product, "euros": euros}


PARAMETERS = {
    "type": "object",
    "properties": {"product": {"type": "string"}, "quantity": {"type": "integer"}},
    "required": ["product", "quantity"],
}
QUOTE = {"name": "quote", "description": "Give the price of a number of one product.", "parameters": PARAMETERS}


def answer(client: OpenAI, history: list) -> str:
    while True:
        tools = [{"type": "function", "function": QUOTE}]
        reply = client.chat.completions.create(model=MODEL, messages=history, tools=tools).choices[0].message
        history.append(reply)
        if not reply.tool_calls:
            return reply.content
        for call in reply.tool_calls:
            result = quote(**json.loads(call.function.arguments))
            history.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})


if __name__ == "__main__":
    client = (
        OpenAI(api_key="none") if "OPENAI_BASE_URL" in os.environ and "OPENAI_API_KEY" not in os.environ else OpenAI()
    )
    history = [{"role": "system", "content": "You work in a tea shop. Get each price from the quote tool."}]
    print("We sell kettles, teapots and mugs. Try: What do 12 mugs cost?")
    for line in sys.stdin:
        history.append({"role": "user", "content": line.strip()})
        print(answer(client, history))
