"""How much memory a run may take."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

from probekit.runtime.errors import InputError

_SAFE_SHARE = 0.6  # of what is free when the run starts
_UNITS = {"m": 2, "g": 3, "t": 4}
_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class MemoryLimit:
    """A limit on the resident memory of the whole process, in bytes."""

    size: int
    given: bool

    @classmethod
    def of(cls, text: str | None) -> "MemoryLimit":
        """Read a ``--memory`` value. Without one, take a safe share of what is free."""
        if text is None:
            used = resident()
            free = min([psutil.virtual_memory().available, *(n - used for n in _group_limits())])
            return cls(used + int(_SAFE_SHARE * free), given=False)
        match = re.fullmatch(r"\s*(\d{1,15}(?:\.\d*)?|\.\d+)\s*([mgt])(i?)b?\s*", str(text).lower())
        if not match:
            raise InputError(
                f"--memory {text} is not a size with a unit. Write it as 8GB or 500MB."
            )
        number, unit, binary = match.groups()
        return cls(int(float(number) * (1024 if binary else 1000) ** _UNITS[unit]), given=True)

    def room(self, reserved: int) -> int:
        """Return how much is left, beside what the process holds now and what is reserved."""
        return max(0, self.size - resident() - reserved)

    def require(self, needed: int, purpose: str) -> None:
        """Refuse a limit that cannot be kept. The default one is a guide, and refuses nothing."""
        if self.given and (least := resident() + needed) > self.size:
            raise InputError(
                f"--memory {self.size / 1e9:g}GB is too little: the process holds "
                f"{resident() / 1e9:.2f} GB already, and {purpose} needs {needed / 1e9:.2f} GB "
                f"more. Give at least {least / 1e9 + 0.1:.1f}GB."
            )


def resident() -> int:
    return int(psutil.Process().memory_info().rss)


def _group_limits() -> list[int]:
    """Return the limits that Linux control groups set, as under SLURM or in a container."""
    files = []
    for line in _read(_MEMBERSHIPS).splitlines():
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for folder in group, *group.parents:
            if not controllers:
                files.append(_CGROUPS / folder / "memory.max")
            elif "memory" in controllers.split(","):
                files.append(_CGROUPS / "memory" / folder / "memory.limit_in_bytes")
    return [int(text) for text in map(_read, files) if text.isdigit()]


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8").strip()
    except OSError:
        return ""
