"""What the command line, Python and studies may choose about scoring."""

from collections.abc import Sequence
from dataclasses import dataclass

from probekit.models.language import METHODS
from probekit.results.behaviour import PROBE
from probekit.runtime import defaults
from probekit.runtime.devices import check_device_name
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.states.settings import ExtractSettings
from probekit.text.readers.minimal_pairs import PairSettings, listed_names


@dataclass(frozen=True, kw_only=True)
class ScoreSettings(PairSettings):
    """``method`` is one or several, of which the first leads. By default the encoder decides."""

    method: str | Sequence[str] | None = None
    batch_size: int = defaults.BATCH_SIZE
    device: str = defaults.DEVICE
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        ExtractSettings(batch_size=self.batch_size, seed=self.seed)  # which checks the values
        check_device_name(self.device)
        for method in self.methods:
            check_choice("method", method, [*METHODS, PROBE])
        if PROBE in self.methods and len(self.methods) > 1:
            raise InputError(
                f"{argument('method', PROBE)} goes with no other method. Run it by itself."
            )

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(listed_names("method", self.method)))
