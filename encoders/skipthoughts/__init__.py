"""``skipthoughts:FOLDER``: the encoders of Kiros et al. (2015), released or in a model folder."""

from typing import Literal

import torch

from probekit.encoders.skipthoughts.encoder import SkipThoughts
from probekit.encoders.skipthoughts.folder import read_model
from probekit.encoders.skipthoughts.released import read_released
from probekit.models.folder import ModelFolder, is_model_folder
from probekit.runtime.paths import as_path


def load(
    source: str,
    *,
    device: torch.device,
    seed: int,
    untrained: bool = False,
    variant: Literal["uni", "bi", "combine"] | None = None,
    eos: bool = False,
    norm: Literal["unit", "none"] = "unit",
    backward: Literal["aligned", "broere"] = "aligned",
) -> SkipThoughts:
    if is_model_folder(path := as_path(source)):
        model = read_model(ModelFolder(path), variant)
    else:
        model = read_released(path, variant)
    name = f"{'untrained ' * untrained}{model.variant}-skip ({path.resolve().name})"
    return SkipThoughts(
        name, model, device, seed, untrained=untrained, eos=eos, norm=norm, backward=backward
    )
