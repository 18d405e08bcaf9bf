"""Whether a value could be a secret, or is an ordinary word or number."""

from __future__ import annotations

import re
from typing import NamedTuple

from playground.masking.secret_names import may_name_secret

_ORDINARY = re.compile(r"-?\d{1,5}(\.\d{1,3})?|\d{4}-\d\d-\d\d|(application|text|image)/[a-z]+")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{10,}")


def is_word(text: str) -> bool:
    return len(text) < 12 and text.isalpha() and (text.islower() or text.istitle() or text.isupper())


def looks_generated(text: str) -> bool:
    """Whether the text is long and mixes letters with digits, as a key that a service issued does."""
    if len(text) < 16 or not re.fullmatch(r"[\w+.~-]+=*", text) or not re.search("[A-Za-z]", text):
        return False
    return any(sum(map(str.isdigit, run)) >= 3 for run in _LONG_RUN.findall(text))


class Hidden(NamedTuple):
    """A value that was found in a masked field. Its properties say where else the same text is masked.

    Attributes:
        name: The name of the field or member that holds the value. It is empty if that is not known.
        whole: True for the field's whole value or an item of its list, and False for a member of an object.
    """

    text: str
    name: str = ""
    whole: bool = False

    @property
    def named_secret(self) -> bool:
        return may_name_secret(self.name)

    @property
    def everywhere(self) -> bool:
        """Whether the text is too unusual to occur by chance, so that it can be masked in the whole session."""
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
        """Whether the text is unusual enough to be masked in what its own call prints, raises and returns."""
        text = self.text.strip()
        if self.named_secret or self.whole:
            return len(text) >= (2 if self.named_secret else 3)
        return len(text) >= 6 and not is_word(text) and not _ORDINARY.fullmatch(text)
