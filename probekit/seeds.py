"""The range of seeds that NumPy, scikit-learn and torch all take."""

from probekit.errors import InputError


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
