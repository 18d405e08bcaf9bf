import shop
from anthropic import Anthropic, beta_tool

tools = [beta_tool(each) for each in shop.TOOLS]

if __name__ == "__main__":
    messages = [{"role": "user", "content": shop.PROMPT}]
    runner = Anthropic().beta.messages.tool_runner(
        model="claude-scripted", max_tokens=500, tools=tools, messages=messages
    )
    print(runner.until_done().content[0].text)
