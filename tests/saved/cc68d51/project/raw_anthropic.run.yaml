# Run by pytest, with no key or network. List paths whose values change, such as time, under ignore.
project: .
command:
  - python
  - raw_anthropic.py
recording: raw_anthropic.run.json
ignore: []
