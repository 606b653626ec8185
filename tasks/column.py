"""Which label does this word have in a column of the corpus?"""

from dataclasses import replace

from probekit.analysis.task import Examples
from probekit.states.file import States
from probekit.tasks.annotation import split_numeric, warn_if_scale, word_column


class Column:
    """``column:NAME``, or ``column:NAME:numeric``. The whole field is the label."""

    def __init__(self, name: str) -> None:
        self.name = f"column:{name}"
        self._column, self._numeric = split_numeric(name)

    def examples(self, states: States) -> Examples:
        examples = Examples.from_column(states, word_column(states, self._column))
        if not self._numeric:
            warn_if_scale(states, self.name, examples.labels)
        return replace(examples, numeric=self._numeric)
