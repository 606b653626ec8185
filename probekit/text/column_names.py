"""The names of a corpus's own columns, which become names in a states file and in tasks."""

import re
from collections.abc import Collection

from probekit.runtime.errors import InputError

# What a states file stores under /words and /sentences by itself.
STORED_FOR_WORDS = ("form", "lemma", "pos", "tag", "feats", "head", "dep", "misc", "input_head")
STORED_FOR_SENTENCES = ("offsets", "id", "vector", "label", "split")

SKIP = "_"  # among the names that a user gives for a file's columns

# The headings of the columns that fill a sentence's own fields. The first that a file has wins.
FIELD_HEADINGS = {
    "lemma": ("lemma", "lemmas"),
    "pos": ("pos", "upos", "upostag", "cpostag"),
    "tag": ("tag", "xpos", "xpostag", "postag"),
    "feats": ("feats",),
    "head": ("head", "heads"),
    "dep": ("dep", "deprel", "deprels"),
    "misc": ("misc",),
}

_SAFE = re.compile(r"\w+")


def safe_name(given: str, taken: Collection[str] = ()) -> str:
    """Spell a heading in lower-case letters, digits and underscores, unlike those ``taken``.

    ``PARSEME:MWE`` becomes ``parseme_mwe``. A second ``label`` becomes ``label_2``.
    """
    stem = "_".join(_SAFE.findall(given.lower())) or "column"
    name = stem
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def check_column_name(name: object, stored: Collection[str]) -> None:
    """Refuse a name that a states file could not hold beside the ``stored`` ones."""
    if not isinstance(name, str) or not _SAFE.fullmatch(name) or name in stored:
        raise InputError(
            f"A column cannot be named {name!r}. Use letters, digits and underscores, as in "
            f"{safe_name(str(name), stored)!r}, and none of {', '.join(stored)}."
        )
