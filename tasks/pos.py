"""Which part of speech is this word?"""

from probekit.store.states import States
from probekit.task import Examples


class Pos:
    name = "pos"

    def examples(self, states: States) -> Examples:
        return Examples.from_column(states, "pos")
