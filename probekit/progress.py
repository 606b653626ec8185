"""Progress bars, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(
    description: str, *, unit: str, total: int | None = None, show: bool = True
) -> "tqdm[Any]":
    """Return a bar that appears once the step has taken a second, and rarely writes to a log."""
    interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        disable=not show,
        leave=False,
        delay=1,
        mininterval=0.2 if interactive else 10,
        miniters=0,
        dynamic_ncols=True,
    )
