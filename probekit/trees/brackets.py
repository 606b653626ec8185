"""Bracketed trees: SNLI's ``( ( a dog ) barks )`` and Penn-style ``(S (NP (NN dog)) ...)``."""

import re

from probekit.errors import InputError
from probekit.limits import BRACKET_DEPTH
from probekit.sentence import Sentence

_TOKEN = re.compile(r"[()]|[^() \t\r\n]+")  # a word may hold a no-break space
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPE = re.compile("|".join(_ESCAPES))
_TRACE = "-NONE-"


def parse_binary(text: str, place: str) -> Sentence:
    """Read brackets without labels. A single word needs none."""
    return _sentence(_tokens(text, place), place)


def parse_penn(text: str, place: str) -> Sentence:
    """Read labelled brackets. The innermost labels are the fine tags, and traces are not words."""
    tokens, kept, tags = _tokens(text, place), [], []
    for position, token in enumerate(tokens):
        if token in "()":
            unlabelled = token == "(" and tokens[position + 1] in "()"
            if unlabelled and position:
                raise _not_penn(place, "a bracket has no label")
            kept.append(token)
        elif not position or tokens[position - 1] != "(":
            if position < 2 or tokens[position - 2] != "(" or tokens[position + 1] != ")":
                raise _not_penn(place, f"the word {token!r} has no tag of its own")
            if tokens[position - 1] != _TRACE:
                kept.append(token)
                tags.append(tokens[position - 1])
        elif tokens[position + 1] == ")":
            raise _not_penn(place, f"({token}) holds no word")
    return _sentence(kept, place, tuple(tags))


def _tokens(text: str, place: str) -> list[str]:
    tokens, depth = _TOKEN.findall(text), 0
    for position, token in enumerate(tokens, start=1):
        depth += (token == "(") - (token == ")")
        if depth > BRACKET_DEPTH:
            raise InputError(
                f"{place}: the brackets are over {BRACKET_DEPTH:,} deep, which is the limit. "
                "Look for some that are never closed."
            )
        if depth < 0 or (depth > 0) == (position == len(tokens)):
            opened, closed = tokens.count("("), tokens.count(")")
            cause = f"are unbalanced ({opened} open and {closed} close)"
            raise InputError(
                f"{place}: the brackets {cause if opened != closed else 'are not one tree'}. "
                "Mend the tree, and write a bracket that is a word as -LRB- or -RRB-."
            )
    return tokens


def _sentence(tokens: list[str], place: str, tags: tuple[str, ...] | None = None) -> Sentence:
    words: list[str] = []
    starts, spans = [], set()
    for token in tokens:
        if token == "(":
            starts.append(len(words))
        elif token == ")":
            spans.add((starts.pop(), len(words)))
        else:
            words.append(_ESCAPE.sub(lambda match: _ESCAPES[match[0]], token))
    if not words:
        raise InputError(f"{place}: the tree has no words. Mend or remove it.")
    brackets = tuple(sorted(span for span in spans if span[1] - span[0] > 1))
    return Sentence(tuple(words), tag=tags, brackets=brackets, id=place)


def _not_penn(place: str, cause: str) -> InputError:
    return InputError(f"{place}: {cause}. Write the tree as in (S (NP (NNS dogs)) (VBP bark)).")
