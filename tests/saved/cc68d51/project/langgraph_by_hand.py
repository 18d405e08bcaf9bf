"""A LangGraph graph with a tool node of its own, which no middleware reaches."""

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from shop import PROMPT, TOOLS

tools = {f.__name__: tool(f) for f in TOOLS}
model = ChatOpenAI(model="gpt-4.1", streaming=True).bind_tools(list(tools.values()))
graph = StateGraph(MessagesState)
graph.add_node("think", lambda s: {"messages": [model.invoke(s["messages"])]})
graph.add_node("act", lambda s: {"messages": [tools[c["name"]].invoke(c) for c in s["messages"][-1].tool_calls]})
graph.add_edge(START, "think").add_edge("act", "think")
graph.add_conditional_edges("think", lambda s: "act" if s["messages"][-1].tool_calls else END)
print(graph.compile().invoke({"messages": [("user", PROMPT)]})["messages"][-1].text)
