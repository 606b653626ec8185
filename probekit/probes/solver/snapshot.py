"""The numbers that some objects hold, as plain arrays that can be stored and put back."""

import numpy as np
import torch
from torch import Tensor

from probekit.journal import Arrays


def take(*owners: object) -> Arrays:
    arrays = {}
    for place, owner in enumerate(owners):
        for name, value in vars(owner).items():
            if isinstance(value, Tensor):
                arrays[f"{place} tensor {name}"] = value.numpy(force=True)
            elif isinstance(value, np.ndarray | int):
                arrays[f"{place} plain {name}"] = np.asarray(value)
    return arrays


def put_back(arrays: Arrays, *owners: object, device: torch.device) -> None:
    for key, array in arrays.items():
        place, kind, name = key.split()
        plain = array if array.ndim else array.item()
        value = torch.tensor(array, device=device) if kind == "tensor" else plain
        setattr(owners[int(place)], name, value)
