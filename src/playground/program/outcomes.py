"""How a call went when no function is known to be its tool, judged by what the program tells the model."""

from __future__ import annotations

import json
import re

from playground.ipc.outcome import Outcome
from playground.ipc.program_messages import Guess
from playground.traffic.turns import Result

THE_PROGRAM = "the program"
WITHOUT_WORK = "The framework deals with this call itself."
NOT_WATCHED = "The framework had this call, and was not watched."
ALSO_PARTIAL = "The framework also ran this on parts of the call, while it was streamed."
FROM_REPLY_TO_RESULT = "Timed from the reply to the result."

_FAILURE = re.compile(r"error|exception|fail", re.IGNORECASE)
_BAD_ARGUMENTS = re.compile(r"valid|missing|required|unexpected|mandatory|argument|parameter", re.IGNORECASE)
_NO = r"(denied|rejected|declined|refused|cancell?ed|skipped|did not (approve|allow))"
_PERSON = r"(user|human|operator)"
_REFUSAL = re.compile(rf"{_PERSON} (has )?{_NO}|{_NO} by (the |a )?{_PERSON}|\bnot (approved|executed)", re.IGNORECASE)
_BARE_REFUSAL = re.compile(r"\W*(denied|rejected|declined|refused|not allowed)\b", re.IGNORECASE)
_HAS_THE_PARAMETERS = 3
"""The rank from which a function needs no clue in its favour."""


def best_guess(guesses: list[tuple[Guess, Outcome]], sent: str | None) -> tuple[Guess, Outcome] | None:
    """The function whose result or error is in the text that was `sent`. That is None if nothing was."""

    def is_borne_out(guess: Guess, outcome: Outcome) -> bool:
        clues, fits = guess["clues"], guess["rank"] >= _HAS_THE_PARAMETERS
        if sent is None:
            return bool(clues) or fits
        if outcome.error and fits and _FAILURE.search(sent):
            return True
        is_nothing = clues == ["None"] and (guess["rank"] > _HAS_THE_PARAMETERS or "null" in sent)
        return is_nothing or (bool(clues) and 2 * sum(each.lower() in sent.lower() for each in clues) >= len(clues))

    possible = [each for each in guesses if is_borne_out(*each)]
    return max(possible, key=lambda each: (bool(each[1].error), each[0]["rank"], -each[0]["order"]), default=None)


def partial_run(file: str, line: int | None) -> Guess:
    """It stands for a call whose framework never gets as far as the run on the whole arguments."""
    return Guess(rank=_HAS_THE_PARAMETERS, order=0, file=file, line=line or 0, clues=[])


def from_result(result: Result, note: str = "") -> Outcome:
    outcome = Outcome.failed("error", "ToolError", result.text) if result.is_error else Outcome(result=result.text)
    outcome.notes, outcome.timed = [note] if note else [], False
    return outcome


def not_found(tool: str) -> str:
    return (
        "Its function was not found, so it has no duration, output or traceback. To name it, put this in "
        f'playground.toml: tool_functions = {{ {json.dumps(tool)} = "module:function" }}'
    )


def is_refusal(result: Result, guess: Guess | None, has_function: bool) -> bool:
    """Whether the program's own approval step stopped a call. `has_function` says that we would have seen it run."""
    if len(result.text) > 400 or (guess and guess["rank"] >= _HAS_THE_PARAMETERS):
        return False
    return bool(_REFUSAL.search(result.text) or (has_function and _BARE_REFUSAL.match(result.text)))


def is_complaint(result: Result) -> bool:
    """Whether a framework found fault with the arguments."""
    return bool(_BAD_ARGUMENTS.search(result.text) and _FAILURE.search(result.text))
