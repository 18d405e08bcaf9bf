# Run by pytest, with no key or network. List paths whose values change, such as time, under ignore.
project: .
command:
  - python
  - raw_openai_inline.py
recording: raw_openai_inline.run.json
ignore: []
