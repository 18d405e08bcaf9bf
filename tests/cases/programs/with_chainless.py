import shop
from chainless import Agent, Tool

agent = Agent(
    name="clerk", model="openai/gpt-4o", tools=[Tool(each.__name__, each.__doc__, each) for each in shop.TOOLS]
)

if __name__ == "__main__":
    print(agent.run(shop.PROMPT).output)
