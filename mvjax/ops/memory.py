"""How much memory this process may use on its host."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# By controller, which has no name in version 2 of cgroups.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def host_memory() -> int:
    """In bytes: what is installed, or the lower limit of a container or a cluster's job."""
    limits = [psutil.virtual_memory().total]
    for path in _limit_files():
        with suppress(OSError, ValueError):  # Without a limit the file is absent, or says "max".
            limits.append(int(path.read_bytes()))
    return min(limits)


def gigabytes(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f}".removesuffix(".0") + " GB"


def _limit_files() -> Iterator[Path]:
    """Those of this process's cgroup and of all above it, since Slurm and systemd set the limit further up."""
    with suppress(OSError):  # Only Linux has cgroups.
        for line in _MEMBERSHIPS.read_text(encoding="utf-8", errors="replace").splitlines():
            _, controller, name = line.split(":", 2)
            if controller in _LIMIT_FILES:
                own = PurePosixPath(name.lstrip("/"))
                yield from (_CGROUPS / controller / group / _LIMIT_FILES[controller] for group in (own, *own.parents))
