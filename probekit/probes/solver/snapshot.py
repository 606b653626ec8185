"""A search's state as plain arrays, so that a journal can keep it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from probekit.runtime.journal import Arrays

SearchState = dict[str, Any]  # tensors, arrays, counts, and the states of an object's parts


def to_arrays(state: SearchState, prefix: str = "") -> Arrays:
    arrays: Arrays = {}
    for name, value in state.items():
        if isinstance(value, dict):
            arrays |= to_arrays(value, f"{prefix}{name}.")
        elif isinstance(value, Tensor):
            arrays[f"tensor {prefix}{name}"] = value.numpy(force=True)
        else:
            arrays[f"array {prefix}{name}"] = np.asarray(value)
    return arrays


def from_arrays(arrays: Arrays, device: torch.device) -> SearchState:
    state: SearchState = {}
    for key, array in arrays.items():
        kind, path = key.split()
        *parts, name = path.split(".")
        owner = state
        for part in parts:
            owner = owner.setdefault(part, {})
        owner[name] = torch.tensor(array, device=device) if kind == "tensor" else array
    return state
