import shop
from strands import Agent, tool
from strands.models.openai import OpenAIModel

agent = Agent(model=OpenAIModel(model_id="gpt-4.1"), tools=[tool(each) for each in shop.TOOLS], callback_handler=None)

if __name__ == "__main__":
    print(agent(shop.PROMPT))
