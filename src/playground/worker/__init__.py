"""The process that loads and runs user code. It starts on the standard library of Python 3.10 or newer."""
