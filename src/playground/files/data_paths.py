"""A place inside nested data, such as `cases[2].tool`."""

from collections.abc import Sequence

Steps = Sequence[str | int]


def dotted(steps: Steps) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")
