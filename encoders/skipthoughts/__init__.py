"""``skipthoughts:FOLDER``: the encoders of Kiros et al. (2015), released or in a model folder."""

from typing import Any

import torch

from probekit.encoders.skipthoughts.encoder import SkipThoughts, SkipThoughtsOptions
from probekit.encoders.skipthoughts.folder import read_model
from probekit.encoders.skipthoughts.released import read_released
from probekit.models.encoder import declares_options
from probekit.models.folder import ModelFolder, is_model_folder
from probekit.runtime.paths import as_path


@declares_options(SkipThoughtsOptions)
def load(source: str, *, device: torch.device, seed: int, **given: Any) -> SkipThoughts:
    """Load a model folder, or the folder of the released files."""
    options = SkipThoughtsOptions(**given)
    path = as_path(source)
    if is_model_folder(path):
        folder = ModelFolder(path)
        model = read_model(folder, options.variant)
        place = folder.name
    else:
        model = read_released(path, options.variant)
        place = path.resolve().name
    name = f"{model.variant}-skip ({place})"
    if options.untrained:
        name = f"untrained {name}"
    return SkipThoughts(name, model, device, seed, options)
