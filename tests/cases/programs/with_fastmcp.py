import asyncio

import by_hand
import shop
from fastmcp import FastMCP

server = FastMCP("shop", tools=shop.TOOLS)

if __name__ == "__main__":
    print(by_hand.loop(lambda name, arguments: asyncio.run(server.call_tool(name, arguments)).content[0].text))
