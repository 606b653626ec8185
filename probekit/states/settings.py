"""What the command line, Python and studies may choose about an extraction."""

from dataclasses import dataclass
from numbers import Integral

from probekit.models.sites import GivenLayers, layer_names
from probekit.runtime import defaults
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.runtime.seeds import check_seed

DTYPES = ("float32", "float16")


@dataclass(frozen=True, kw_only=True)
class ExtractSettings:
    """``layers`` is None for all of them. ``dtype`` is the type of the stored states.

    With ``surprisal``, the encoder must be a language model, and each word's is stored too.
    """

    layers: GivenLayers = None
    dtype: str = defaults.DTYPE
    surprisal: bool = False
    batch_size: int = defaults.BATCH_SIZE
    device: str = defaults.DEVICE
    seed: int = 0

    def __post_init__(self) -> None:
        layer_names(self.layers)
        check_dtype(self.dtype)
        check_seed(self.seed)
        if not isinstance(self.batch_size, Integral) or self.batch_size < 1:
            raise InputError(
                f"{argument('batch_size')} must be at least 1, and a whole number, "
                f"not {self.batch_size!r}."
            )


def check_dtype(dtype: str) -> None:
    """Refuse a type that states are not stored in."""
    check_choice("dtype", dtype, DTYPES)
