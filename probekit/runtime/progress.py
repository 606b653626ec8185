"""Progress, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(
    description: str,
    *,
    unit: str,
    total: int | None = None,
    done: int = 0,
    show: bool = True,
    even: bool = True,
) -> "tqdm[Any]":
    """Return a bar that appears once the step has taken a second, and is gone when it ends.

    Where standard error is a log, it writes a plain line every ten seconds instead. Where the
    pace is not ``even``, the time left comes from the whole run, and not from the last steps.
    """
    style: dict[str, Any] = {"delay": 1, "mininterval": 0.2, "dynamic_ncols": True}
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        style = {"delay": 10, "mininterval": 10, "ncols": 0, "file": _Log()}
    return (tqdm if even else _Uneven)(
        desc=description,
        total=total,
        initial=done,
        unit=f" {unit}",
        disable=not show,
        leave=False,
        miniters=0,
        smoothing=0.3 if even else 0,
        **style,
    )


class _Uneven(tqdm):  # type: ignore[misc]
    @property
    def format_dict(self) -> dict[str, Any]:
        """The first tenth is far slower than the rest, so it gives no estimate."""
        early = self.n - self.initial < (self.total - self.initial) / 10
        return {**super().format_dict, **({"rate": 0} if early else {})}


def report(line: str) -> None:
    """Write a line that stays, above any bar."""
    tqdm.write(line, file=sys.stderr)


class _Log:
    """Passes on a bar's text, without the cursor movements that redraw it."""

    def write(self, text: str) -> None:
        if line := text.replace("\x1b[A", "").strip():
            print(line, file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass
