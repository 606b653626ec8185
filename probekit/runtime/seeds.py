"""Seeds: the range that NumPy, scikit-learn and torch all take, and using one for a while."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from probekit.runtime.errors import InputError, argument


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"{argument('seed')} must be from 0 to {2**32 - 1}, not {seed}.")


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch on the CPU and on ``device``, and give the caller's random state back after."""
    others = [] if device is None or device.type == "cpu" else [device]
    with torch.random.fork_rng(others, device_type=others[0].type if others else "cuda"):
        torch.default_generator.manual_seed(seed)
        for other in others:
            torch.get_device_module(other).manual_seed(seed)
        yield
