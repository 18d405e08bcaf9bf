import shop
from smolagents import OpenAIModel, ToolCallingAgent, tool

agent = ToolCallingAgent([tool(each) for each in shop.TOOLS], OpenAIModel("gpt-4.1"), verbosity_level=-1, max_steps=3)

if __name__ == "__main__":
    print(agent.run(shop.PROMPT))
