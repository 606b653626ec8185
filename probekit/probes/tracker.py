"""What a long fit reports to: a progress bar, and a journal to resume from."""

from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Any

from probekit.runtime.journal import Arrays, Journal


@dataclass(frozen=True)
class Tracker:
    bar: Any
    journal: Journal | None = None
    inputs: tuple[object, ...] = ()  # all that the work depends on
    cancelled: Event = field(default_factory=Event)  # by another thread

    def within(self, *inputs: object) -> "Tracker":
        """Return the tracker of a part of the work, which also depends on these inputs."""
        return replace(self, inputs=(*self.inputs, *inputs))

    def extend(self, outputs: int) -> None:
        self.bar.total += outputs

    def advance(self, outputs: int) -> None:
        """The solver calls this after every pass, so it is also where a cancelled fit ends."""
        if self.cancelled.is_set():
            raise CancelledError
        self.bar.update(outputs)

    def skip(self, outputs: int) -> None:
        """Count resumed work, which took no time and so says nothing of the time left."""
        if not self.bar.disable:
            self.bar.initial += outputs
        self.advance(outputs)

    def load(self) -> Arrays | None:
        return self.journal.get(self.inputs) if self.journal else None

    def save(self, arrays: Arrays) -> None:
        if self.journal:
            self.journal.put(self.inputs, arrays)
