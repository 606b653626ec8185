"""``skipthoughts:FOLDER``: the encoders of Kiros et al. (2015), with a state at every word."""

import torch

from probekit.encoders.skipthoughts.model import SkipThoughts
from probekit.encoders.skipthoughts.released import read_released
from probekit.paths import as_path


def load(
    source: str,
    *,
    device: torch.device,
    seed: int,
    untrained: bool = False,
    variant: str | None = None,
) -> SkipThoughts:
    vocabulary, parts = read_released(as_path(source), variant)
    if untrained:
        generator = torch.Generator().manual_seed(seed)
        for part in parts.values():
            part.randomise(generator)
    return SkipThoughts(f"skipthoughts:{source}", vocabulary, parts, device, untrained=untrained)
