"""Which fine part-of-speech tag (CoNLL-U's XPOS) does this word have?"""

from probekit.analysis.task import Examples
from probekit.states.file import States


class Tag:
    name = "tag"

    def examples(self, states: States) -> Examples:
        return Examples.from_column(states, "tag")
