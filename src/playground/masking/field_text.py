"""Finding a named field's value in text: JSON at any depth of quoting, a `repr`, a log line, a URL, XML."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from playground.masking.secret_likeness import Hidden, is_word

MASK = "[masked]"

_OPENING = re.compile(r"""(?:[bru](?=\\*["']))?(\\*)(["'])""")
_NESTING = re.compile(r"(?:[A-Za-z_][\w.]{0,80})?\(|[\[{]")
_PIECE = re.compile(r"""[][{}()]|\\*["']|\\+[nrt]?|\n(?=\[Cut after)|[^][{}()\s,:="'\\]+""")
_IS_NAME = re.compile(r"\s*[:=]")
_SCHEME = re.compile(r"(?:Bearer|Basic|Token) +(?=\S)", re.IGNORECASE)
_BARE = re.compile(r"""(?:[^\s"'\\,;&)\]}]|[,;&)\]}](?![\s"'\\,:)\]}]|[\w.-]{1,40}[=:]|$)|\\(?![\\"'nrt]))+""")
_LITERAL = re.compile(r"""[^\s"'\\,)\]}]+""")
_AFTER_STRING = re.compile(
    r"""(?:\s|\\+n){0,99}(?:[])}]+(?:$|\s|\\*["'](?!\w))|[])}]*,(?:[\s{[(]|\\+n){0,99}(?:\w+=|\\*["']\w+\\*["'])|$)"""
)
_NEXT_WORD = re.compile(
    r""",? {1,9}(?![-#])((?:[^][\s"'\\=:(){}<>|,;]|(?<=\w)'(?=\w))+)(?=[]\s,;)}"\\]|'(?!\w)|$)(?! {0,9}[=:])"""
)
_GRAMMAR = re.compile(
    r"an?|the|and|or|but|for|from|to|in|on|at|of|by|with|is|was|are|has|not?|must|should|cannot|does|too|please"
    r"|required|invalid|missing|expected|unexpected|unknown|error|inputs?",
    re.IGNORECASE,
)
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[\\"'/nrtbf])""")
_NO_VALUE = {"null", "None", "str", "int", "bytes", "dict", "SecretStr"}


class Place(NamedTuple):
    """A value at `text[start:end]`. `filler` replaces it, with quotes where JSON needs them to stay valid."""

    start: int
    end: int
    filler: str
    values: list[Hidden]


@functools.lru_cache(maxsize=256)
def _patterns(fields: frozenset[str]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return a pattern that finds a field's name, and one that matches the separator after it, such as `=`."""
    names = "|".join("[_-]?".join(map(re.escape, field)) for field in sorted(fields, key=len, reverse=True))
    joint = (
        r"""(?P<quote>\\{0,63}["'])(?:\]?\s{0,9}(?::|=>|=(?!=))\s{0,99}|(?P<pair>, ?)(?=b?\\*["']))"""
        r"|(?P<sign>[ \t]{0,9}(?::(?![:/])|=>|=(?!=)))(?(sign)(?P<gap>[ \t]{0,99}))|(?P<tag>>)|(?P<flag> +)(?=[^\s-])"
    )
    return re.compile(rf"(?:{names})(?![\w-])", re.IGNORECASE), re.compile(joint)


def places(text: str, fields: frozenset[str]) -> Iterator[Place]:
    """Yield the values of these fields, in order and without overlaps. Each field is given as its `field_key`."""
    if not fields:
        return
    names, joints = _patterns(fields)
    position = 0
    while name := names.search(text, position):
        position = name.end()
        before = text[max(name.start() - 3, 0) : name.start()]
        if (before[-1:].isalnum() or before[-1:] == "_") and before[-2:] not in (r"\n", r"\r", r"\t"):
            continue
        if (joint := joints.match(text, position)) and (place := _value(text, name[0], before, joint)):
            position = max(place.end, position)
            if text[place.start : place.end] not in ("", MASK):
                yield place


def _value(text: str, name: str, before: str, joint: re.Match[str]) -> Place | None:
    start, quote = joint.end(), joint["quote"] or ""
    if (joint["pair"] and "(" not in before) or (joint["flag"] and not before.endswith("--")):
        return None
    if joint["tag"]:
        if not before.endswith(("<", ":")):
            return None
        end = end if (end := text.find("<", start)) >= 0 else len(text)
        return Place(start, end, MASK, [Hidden(text[start:end], name, True)]) if text[start:end].strip() else None
    if text.startswith(MASK, start):
        return None
    if opening := _OPENING.match(text, start):
        escapes, start = len(opening[1]), opening.end()
        if joint["sign"] and (text[start : start + 1] in ("", ",", ")", "}", "]", "\n") or text[start] == " "):
            return None  # the end of a string that holds the name, as in input("password: ")
        end = _closing(text, start, opening[2], escapes)
        value = _unescaped(text[start:end], escapes)
        if joint["pair"]:
            is_pair = text.startswith(opening[1] + opening[2] + ")", end) and not is_word(value)
            return Place(start, end, MASK, [Hidden(value)]) if is_pair else None
        return Place(start, end, MASK, [Hidden(value, name, True)])
    if nesting := _NESTING.match(text, start):
        end, values = _nested(text, nesting.end(), name if nesting[0] == "[" else "")
        return Place(start, end, quote + MASK + quote, values)
    return _bare(text, name, joint, spaced=not (joint["flag"] or before.endswith(("?", "&"))))


def _bare(text: str, name: str, joint: re.Match[str], spaced: bool) -> Place | None:
    """Read a value that has no quotes. `spaced` is False where a space ends it: in an address, or after a flag."""
    start, quote = joint.end(), joint["quote"] or ""
    if scheme := _SCHEME.match(text, start):
        start = scheme.end()
    bare = (_LITERAL if quote else _BARE).match(text, start)
    if not bare or bare[0] in _NO_VALUE or text.startswith(MASK, start):
        return None
    if quote:
        is_number = bare[0].lstrip("-")[:1].isdigit()
        return Place(start, bare.end(), quote + MASK + quote, [Hidden(bare[0], name if is_number else "", is_number)])
    second = _NEXT_WORD.match(text, bare.end()) if joint["gap"] and not scheme and is_word(bare[0]) else None
    if second and (_GRAMMAR.fullmatch(bare[0]) or _GRAMMAR.fullmatch(second[1].rstrip("."))):
        return None  # a sentence, such as "pin: Field required"
    # Without quotes it may be source code, where the "value" is a variable.
    is_code = bool(re.fullmatch(r"[A-Za-z_.]+(\[.*)?", bare[0]))
    values = [] if is_code and not scheme else [Hidden(bare[0].rstrip("."), name, True)]
    end = _end_of_words(text, bare) if spaced and not scheme else bare.end()
    words = text[start:end].rstrip(".")
    # After a gap, plain words are as likely a remark, which must not be taken out of other text.
    if end > bare.end() and (not joint["gap"] or any(map(str.isdigit, words))):
        values.append(Hidden(words, name, True))
    return Place(start, end, MASK, values)


def _end_of_words(text: str, first: re.Match[str]) -> int:
    """Nothing marks where an unquoted value ends, so it goes on to the next field or the end of its line or sentence.

    After a code, as in "pin: 1234 was refused", a word of grammar ends it too. A passphrase may hold such words.
    """
    end, is_phrase = first.end(), is_word(first[0])
    while text[end - 1] != "." and (word := _NEXT_WORD.match(text, end)):
        if not is_phrase and _GRAMMAR.fullmatch(word[1]):
            break
        end = word.end()
    return end


def _closing(text: str, start: int, quote: str, escapes: int) -> int:
    """Find the end of a string whose opening quote had `escapes` backslashes. A cut string ends with its line."""
    for found in re.compile(f"[{quote}\n]").finditer(text, start):
        end = run = found.start()
        if found[0] == "\n":
            return end
        while run > start and text[run - 1] == "\\":
            run -= 1
        if end - run == escapes and not text[end + 1 : end + 2].isalnum():
            return end - escapes
        # The value ends in a backslash, or has a quote whose backslash a `repr` doubled. Only what follows tells.
        if (end - run) % (2 * escapes + 2) == escapes and _AFTER_STRING.match(text, end + 1):
            return end - escapes
    return len(text)


def _unescaped(text: str, escapes: int) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else code if code == "'" else json.loads(f'"\\{code}"')

    for _ in range((escapes + 1).bit_length()):
        text = _ESCAPE.sub(character, text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _nested(text: str, position: int, name: str) -> tuple[int, list[Hidden]]:
    """Return the end of the brackets that opened just before `position`, and the values in them."""
    depth, whole = 1, bool(name)
    values: list[Hidden] = []
    while piece := _PIECE.search(text, position):
        position, word = piece.end(), piece[0]
        if word == "\n":
            return piece.start(), values
        if word in "([{)]}":
            depth += 1 if word in "([{" else -1
            if not depth:
                return position, values
            continue
        if word[-1] in "\"'":
            end = _closing(text, position, word[-1], len(word) - 1)
            word, position = (
                _unescaped(text[position:end], len(word) - 1),
                end + len(word) * (text[end : end + 1] != "\n"),
            )
        elif not any(map(str.isdigit, word)):  # a constant, a name or an escape
            name, whole = (word, False) if _IS_NAME.match(text, position) else (name, whole)
            continue
        if _IS_NAME.match(text, position):
            name, whole = word, False
        else:
            values.append(Hidden(word, name, whole))
    return len(text), values
