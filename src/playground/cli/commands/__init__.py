"""One module a command, with `add_arguments(parser)` and `run(args, settings)`. Its docstring is its help."""
