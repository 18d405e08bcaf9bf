# Run by pytest, with no key or network. List paths whose values change, such as time, under ignore.
project: .
command:
  - python
  - streamed.py
recording: streamed.run.json
ignore: []
