# Run by pytest, with no key or network. List paths whose values change, such as time, under ignore.
project: .
command:
  - python
  - langgraph_by_hand.py
recording: langgraph_by_hand.run.json
ignore: []
