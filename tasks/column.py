"""Which label does this word have in a column of the CoNLL-U file?"""

from probekit.errors import check_choice
from probekit.store.states import States
from probekit.task import Examples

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
        self.name, self._column = f"column:{name}", _COLUMNS[name.lower()]

    def examples(self, states: States) -> Examples:
        return Examples.from_column(states, self._column)
