import by_hand
import shop
from laddr import tool
from laddr.core.tooling import ToolRegistry

registry = ToolRegistry()
for each in shop.TOOLS:
    registry.register(tool()(each))

if __name__ == "__main__":
    print(by_hand.loop(lambda name, arguments: registry.get(name).invoke(**arguments)))
