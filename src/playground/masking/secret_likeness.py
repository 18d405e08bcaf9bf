"""Telling what could be a secret from an ordinary word or number, by its name and its look."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

_SECRET_NAME = re.compile(
    r"(key|token|secret|pass(word|wd|phrase|code)?|credentials?|authorization|cookie|signature|bearer|jwt)$"
    r"|(^|_)(pin|pw|pwd|pat|otp|cvv|cvc|sig|auth)(_?code)?$"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|[-. ]")
_ORDINARY = re.compile(r"-?\d{1,5}(\.\d{1,3})?|\d{4}-\d\d-\d\d|(application|text|image)/[a-z]+")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{10,}")


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(_HUMP.sub("_", name[-40:]).lower()))


def is_word(text: str) -> bool:
    return len(text) < 12 and text.isalpha() and (text.islower() or text.istitle() or text.isupper())


def looks_generated(text: str) -> bool:
    """Like a key that a service issued, whatever it is called."""
    if len(text) < 16 or not re.fullmatch(r"[\w+.~-]+=*", text) or not re.search("[A-Za-z]", text):
        return False
    return any(sum(map(str.isdigit, run)) >= 3 for run in _LONG_RUN.findall(text))


class Hidden(NamedTuple):
    """A value of a masked field, and how far from its own place it is worth looking for.

    Attributes:
        name: The nearest name above it, if that is to be trusted.
        whole: It is the field's value or an item of it, and not one member of an object.
    """

    text: str
    name: str = ""
    whole: bool = False

    @property
    def named_secret(self) -> bool:
        return is_secret_name(self.name)

    @property
    def everywhere(self) -> bool:
        """Anywhere else, the same text is this value and no coincidence."""
        text = self.text.strip()
        if self.named_secret:
            return len(text) >= (6 if is_word(text) else 4)
        if _ORDINARY.fullmatch(text):
            return False
        if self.whole:
            return len(text) >= (8 if is_word(text) else 5)
        return len(text) >= 8 and not is_word(text)

    @property
    def in_its_call(self) -> bool:
        """In what its own call prints, raises and returns, the same text is likely to be this value."""
        text = self.text.strip()
        if self.named_secret or self.whole:
            return len(text) >= (2 if self.named_secret else 3)
        return len(text) >= 6 and not is_word(text) and not _ORDINARY.fullmatch(text)
