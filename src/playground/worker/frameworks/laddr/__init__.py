"""Laddr."""

GUIDE_ADVICE = [
    (
        r"^tool\(\) got an unexpected keyword argument 'parameters'",
        "Laddr's guide shows parameters=, but the package makes the schema from the type hints. "
        "Remove the argument, or write `from playground import tool`, which takes it.",
    ),
]
