"""Which fine part-of-speech tag (CoNLL-U's XPOS) does this word have?"""

from probekit.store.states import States
from probekit.task import Examples


class Tag:
    name = "tag"

    def examples(self, states: States) -> Examples:
        return Examples.from_column(states, "tag")
