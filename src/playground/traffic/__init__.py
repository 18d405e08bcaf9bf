"""Reading and rewriting model requests and replies, with no I/O. The chat, `run` and `import` share it."""
