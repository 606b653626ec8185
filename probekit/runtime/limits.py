"""The sizes past which input is refused. Each is far above real use, and is in docs/limits.md."""

from probekit.runtime.errors import InputError, argument

SENTENCE_WORDS = 5000
LINE_CHARACTERS = 1_000_000  # also of a paragraph and of a tree; spaCy takes no more
BRACKET_DEPTH = 1000
CLASSES = 2000
UNPACKED_RATIO = 250
UNPACKED_FREELY = 32 * 10**6  # only a file past both this and the ratio is refused


def check_words(count: int, place: str) -> None:
    if count > SENTENCE_WORDS:
        raise InputError(
            f"{place}: the sentence has over {SENTENCE_WORDS:,} words, which is the limit. "
            f"Split it or, for running text, use {argument('format', 'prose')}."
        )


def too_long(place: str, what: str, remedy: str) -> InputError:
    return InputError(
        f"{place}: the {what} has over {LINE_CHARACTERS:,} characters, the limit. {remedy}."
    )
