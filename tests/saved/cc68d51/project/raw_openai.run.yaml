# Run by pytest, with no key or network. List paths whose values change, such as time, under ignore.
project: .
command:
  - python
  - raw_openai.py
recording: raw_openai.run.json
ignore: []
