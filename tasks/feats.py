"""Which value does this word have for a key, such as ``Number`` in ``Case=Nom|Number=Sing``?"""

from probekit.analysis.task import Examples, word_examples
from probekit.runtime.errors import check_choice
from probekit.states.file import States


class Feats:
    """``feats:KEY``, a morphological feature. Words without it are left out."""

    column = "feats"

    def __init__(self, key: str) -> None:
        self.name = f"{self.column}:{key}"
        self._key = key

    def examples(self, states: States) -> Examples:
        cells = states.column(self.column)
        pairs = {cell: dict(p.split("=", 1) for p in cell.split("|") if "=" in p) for cell in cells}
        keys = sorted({key for found in pairs.values() for key in found})
        check_choice(f"key in {self.column}", self._key, keys, place=str(states.path))
        return word_examples([pairs[cell].get(self._key, "") for cell in cells], self.column)


class Misc(Feats):
    """``misc:KEY``, from CoNLL-U's last column."""

    column = "misc"
