"""Which relation does this word have to its head?"""

from dataclasses import replace

from probekit.analysis.task import Examples
from probekit.runtime.errors import check_choice
from probekit.states.file import States


class Dep:
    """``dep`` reads ``nmod:poss`` as ``nmod``; ``dep:subtypes`` keeps it whole."""

    def __init__(self, argument: str | None = None) -> None:
        self.name = "dep" if argument is None else f"dep:{argument}"
        check_choice("task", self.name, ["dep", "dep:subtypes"])

    def examples(self, states: States) -> Examples:
        examples = Examples.from_column(states, "dep")
        if self.name == "dep:subtypes":
            return examples
        return replace(examples, labels=[label.partition(":")[0] for label in examples.labels])
