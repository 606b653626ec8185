"""How much memory a run may take."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil
from pydantic import ByteSize, TypeAdapter

from probekit.runtime.errors import InputError, argument

_SAFE_SHARE = 0.6  # of what is free when the run starts
_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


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
        return cls(_parse_size(str(text)), given=True)

    def room(self, reserved: int) -> int:
        """Return how much is left, beside what the process holds now and what is reserved."""
        return max(0, self.size - resident() - reserved)

    def require(self, needed: int, purpose: str) -> None:
        """Refuse a limit that cannot be kept. The default one is a guide, and refuses nothing."""
        least = resident() + needed
        if self.given and least > self.size:
            given = argument("memory", f"{self.size / 1e9:g}GB")
            raise InputError(
                f"{given} is too little: the process holds "
                f"{resident() / 1e9:.2f} GB already, and {purpose} needs {needed / 1e9:.2f} GB "
                f"more. Give at least {least / 1e9 + 0.1:.1f}GB."
            )


def resident() -> int:
    return int(psutil.Process().memory_info().rss)


def _parse_size(text: str) -> int:
    # By itself, pydantic would take a number without a unit, and ignore what follows the size.
    match = re.fullmatch(r"\s*(\d{1,15}(?:\.\d*)?|\.\d+)\s*([mgt]i?)b?\s*", text.lower())
    if not match:
        raise InputError(
            f"{argument('memory', text)} is not a size with a unit. Write it as 8GB or 500MB."
        )
    number, unit = match.groups()
    return int(TypeAdapter(ByteSize).validate_python(f"{number.rstrip('.')}{unit}b"))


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
