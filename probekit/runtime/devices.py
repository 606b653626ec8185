"""The choice of a torch device."""

import torch

from probekit.runtime.errors import InputError, argument, check_choice


def check_device_name(name: str) -> None:
    check_choice("device", name, ["auto", "cpu", "cuda", "mps"])


def choose_device(name: str) -> torch.device:
    """Resolve a ``--device`` value. ``auto`` passes over MPS, which has no float64."""
    check_device_name(name)
    available = {
        "cuda": torch.cuda.is_available(),
        "cpu": True,
        "mps": torch.backends.mps.is_available(),
    }
    if name == "auto":
        name = "cuda" if available["cuda"] else "cpu"
    if not available[name]:
        raise InputError(
            f"{argument('device', name)}: torch finds no such device here. "
            f"Use {argument('device', 'cpu')}."
        )
    return torch.device(name)
