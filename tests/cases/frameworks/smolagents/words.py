"""Word game tools written for smolagents."""

from typing import ClassVar

from smolagents import Tool, tool


@tool
def is_anagram(first: str, second: str) -> bool:
    """Check whether two words use the same letters.

    Args:
        first: One word.
        second: The other word.
    """
    return sorted(first.lower()) == sorted(second.lower())


@tool
def hide_letters(word: str, shown: int = 1) -> str:
    """Blank out the end of a word.

    Args:
        word: The word to hide.
        shown: How many letters stay visible.
    """
    if shown > len(word):
        raise ValueError("the word is shorter than that")
    return word[:shown] + "_" * (len(word) - shown)


class VowelCounter(Tool):
    name = "count_vowels"
    description = "Count the vowels in a word."
    inputs: ClassVar[dict] = {"word": {"type": "string", "description": "The word to inspect."}}
    output_type = "integer"

    def forward(self, word: str) -> int:
        return sum(letter in "aeiou" for letter in word.lower())


class Reverser(Tool):
    """Defined but never instantiated here."""

    name = "reverse_word"
    description = "Spell a word backwards."
    inputs: ClassVar[dict] = {"word": {"type": "string", "description": "The word to turn round."}}
    output_type = "string"

    def forward(self, word: str) -> str:
        return word[::-1]


count_vowels = VowelCounter()
