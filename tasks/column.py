"""Which label does this word have in a column of the CoNLL-U file?"""

from probekit.analysis.task import Examples
from probekit.runtime.errors import check_choice
from probekit.states.file import States

_COLUMNS = {
    "lemma": "lemma",
    "upos": "pos",
    "xpos": "tag",
    "feats": "feats",
    "deprel": "dep",
    "misc": "misc",
}


class Column:
    """``column:NAME``. The whole field is the label."""

    def __init__(self, name: str) -> None:
        check_choice("column", name.lower(), _COLUMNS)
        self.name = f"column:{name}"
        self._column = _COLUMNS[name.lower()]

    def examples(self, states: States) -> Examples:
        return Examples.from_column(states, self._column)
