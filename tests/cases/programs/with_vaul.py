import by_hand
import shop
from vaul import Toolkit, tool_call

toolkit = Toolkit()
toolkit.add_tools(*map(tool_call, shop.TOOLS))

if __name__ == "__main__":
    print(by_hand.loop(toolkit.run_tool))
