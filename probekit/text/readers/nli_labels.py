"""The labels of NLI sets: how they are spelt, and codings that a user names."""

import re
import reprlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from probekit.runtime.errors import InputError, argument
from probekit.text.readers.cells import as_label

LABELS = ("entailment", "neutral", "contradiction")
TWO_WAY_LABELS = ("entailment", "non-entailment")

ENTAILMENT, NEUTRAL, CONTRADICTION, NON_ENTAILMENT = range(4)

Codes = dict[str, int | None]  # each spelling's label, or None for a pair that has none

SCITAIL_ENTAILMENT = "entails"  # beside it, "neutral" is all that does not follow
SPELLINGS: Codes = {
    **dict.fromkeys(["entailment", "e", SCITAIL_ENTAILMENT], ENTAILMENT),
    **dict.fromkeys(["neutral", "n"], NEUTRAL),
    **dict.fromkeys(["contradiction", "c", "contradictory", "contradicts"], CONTRADICTION),
    **dict.fromkeys(["non_entailment", "not_entailment", "not_entails"], NON_ENTAILMENT),
    "-": None,
}

_IN_ORDER = [[ENTAILMENT, NEUTRAL, CONTRADICTION], [ENTAILMENT, NON_ENTAILMENT]]


def spell(value: object) -> str:
    """Spell a label as the codes do, whatever its case, and be it ``1`` or ``1.0``."""
    if value is None:
        return "-"
    return re.sub(r"(?<=[a-z])[- ](?=[a-z])", "_", (as_label(value) or "").lower())


def as_coding(labels: Sequence[str] | Mapping[Any, str]) -> Sequence[str]:
    """Turn the argument ``labels``, which may be ``{1: "entailment", ...}``, into a list."""
    if isinstance(labels, Mapping):
        return [f"{code}={name}" for code, name in labels.items()]
    return labels


def parse_coding(coding: Sequence[str]) -> Codes:
    """Return the usual spellings, and those of a coding.

    A coding is the labels that are written 0, 1 and so on, or else items such as ``3=neutral``.
    """
    is_list = isinstance(coding, Collection) and not isinstance(coding, str)
    if not is_list or not all(isinstance(item, str) for item in coding):
        raise _bad_coding(coding)
    if not len(coding):
        return dict(SPELLINGS)
    explicit = all("=" in item for item in coding)
    items = [item.rsplit("=", 1) for item in coding] if explicit else list(enumerate(coding))
    if not all(spell(code) and spell(name) in SPELLINGS for code, name in items):
        raise _bad_coding(coding)
    codes = {spell(code): SPELLINGS[spell(name)] for code, name in items}
    labels = sorted(label for label in codes.values() if label is not None)
    if len(codes) < len(items) or not (explicit or labels in _IN_ORDER):
        raise _bad_coding(coding)
    return {**SPELLINGS, "-1": None, **codes}


def unknown_label(place: str, value: object, others: Collection[str]) -> InputError:
    """Build the error for a label that no code explains. ``others`` are the file's spellings."""
    cause = f"{place}: unknown label {reprlib.repr(value)}."
    codes = sorted(set(others) - {"-", ""})
    numbers = set(codes) - {"-1"}
    rewrite = f"{', '.join(LABELS)} or non-entailment, or - for a pair to leave out"
    if numbers <= {"0", "1", "2"} and "2" in numbers:
        meaning = "0, 1 and 2 stand for. For the copies on huggingface.co, that is"
        coding = list(LABELS)
    elif numbers <= {"0", "1"} and len(codes) < len(LABELS):
        meaning = (
            "0 and 1 stand for. In WNLI, 1 is entailment. "
            "For the copies of RTE and HANS on huggingface.co, it is 0:"
        )
        coding = ["entailment", "not_entailment"]
    else:
        meaning = "each code stands for, after checking this guess:"
        coding = _guess_coding(codes)
    if not spell(value) or not coding:
        return InputError(
            f"{cause} Write {rewrite}. Or, in `evaluate` and `train nli`, name each code, "
            f"as in {argument('labels', ['1=entailment', '2=neutral'])}."
        )
    return InputError(
        f"{cause} Say what {meaning} {argument('labels', coding)} in `evaluate` or `train nli`. "
        f"Or write {rewrite}."
    )


def _guess_coding(codes: Sequence[str]) -> list[str]:
    """Name two or three codes in their order. Return nothing for others, or for a misspelling."""
    plain = all(re.fullmatch(r"[-\w]{1,30}", code) and code not in SPELLINGS for code in codes)
    if not plain or len(codes) not in (len(LABELS), len(TWO_WAY_LABELS)):
        return []
    names: Sequence[str] = LABELS[::-1] if codes[0] == "-1" else LABELS
    if len(codes) == len(TWO_WAY_LABELS):
        # In order, "false" and "no" come before "true" and "yes".
        names = TWO_WAY_LABELS if codes[0].isdigit() else TWO_WAY_LABELS[::-1]
    return [f"{code}={name}" for code, name in zip(codes, names, strict=True)]


def _bad_coding(coding: object) -> InputError:
    return InputError(
        f"{argument('labels')} must be a list of what 0, 1 and any 2 stand for, as in "
        f"{argument('labels', list(LABELS))} or {argument('labels', list(TWO_WAY_LABELS))}, and "
        f"not {reprlib.repr(coding)}. For other codes, write "
        f"{argument('labels', ['1=entailment', '2=neutral', '3=contradiction'])}."
    )
