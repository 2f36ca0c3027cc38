"""Hidden folders in which files are written in full, before they are moved into place."""

import os
import platform
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_NAME = re.compile(r"\.mvjax-(?P<host>[0-9a-f]{8})-(?P<process>\d+)-\w{8}")
# Whether a process on another host still runs cannot be seen, but none writes for this long.
_LONGEST_SECONDS = 24 * 3600


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder in `parent` that is removed afterwards, as are those that killed processes left there."""
    host = f"{zlib.crc32(os.fsencode(platform.node())):08x}"
    for folder in parent.glob(".mvjax-*"):
        with suppress(OSError):  # It may be another user's, or another process may be removing it.
            if _is_abandoned(folder, host):
                shutil.rmtree(folder)
    with tempfile.TemporaryDirectory(prefix=f".mvjax-{host}-{os.getpid()}-", dir=parent) as name:
        yield Path(name)


def _is_abandoned(folder: Path, host: str) -> bool:
    if not (owner := _NAME.fullmatch(folder.name)):
        return False
    has_ended = owner["host"] == host and not psutil.pid_exists(int(owner["process"]))
    return has_ended or time.time() - folder.stat().st_mtime > _LONGEST_SECONDS
