"""Which part of speech is this word?"""

from probekit.analysis.task import Examples
from probekit.states.file import States


class Pos:
    name = "pos"

    def examples(self, states: States) -> Examples:
        return Examples.from_column(states, "pos")
