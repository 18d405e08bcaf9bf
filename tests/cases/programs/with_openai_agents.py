"""It streams. One tool is async and has a limit of one second."""

import asyncio

import shop
from agents import Agent, Runner, function_tool


@function_tool(timeout=1)
async def refund(order: str, amount: int) -> str:
    """Refund part of an order."""
    print(f"RAN refund {amount}")
    return f"refunded {amount} on {order}"


agent = Agent(
    name="clerk", tools=[refund, *map(function_tool, (shop.check_stock, shop.close_account, shop.exchange_rate))]
)


async def _main():
    result = Runner.run_streamed(agent, shop.PROMPT)
    async for _ in result.stream_events():
        pass
    print(result.final_output)


if __name__ == "__main__":
    asyncio.run(_main())
