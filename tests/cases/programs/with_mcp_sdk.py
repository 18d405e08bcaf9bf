import asyncio

import by_hand
import shop
from mcp.server.mcpserver import MCPServer

server = MCPServer("shop")
for each in shop.TOOLS:
    server.add_tool(each)

if __name__ == "__main__":
    print(by_hand.loop(lambda name, arguments: asyncio.run(server.call_tool(name, arguments)).content[0].text))
