"""Replaces the results in an output folder all together, or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

CLUSTERS, LEVELS, MARKERS, EMBEDDING = "clusters.csv", "levels.csv", "markers.csv", "embedding.npy"
MODEL, PAGE, SUMMARY = "model.safetensors", "report.html", "summary.json"
# The summary leaves first and arrives last, so that even after a power cut it vouches for the files beside it.
RESULTS = (CLUSTERS, LEVELS, MARKERS, EMBEDDING, MODEL, PAGE, SUMMARY)


def check_folder(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that results cannot, or may not, go to. Nothing is created."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise OSError(f"Cannot write results to {folder}: {nearest} is not a writable folder. Choose another --out.")
    for path in (folder / name for name in RESULTS):
        if path.is_dir():
            raise IsADirectoryError(f"Cannot write {path}: it is a folder. Choose another --out.")
        if path.exists() and not overwrite:
            raise FileExistsError(
                f"{folder} already holds results ({path.name}). Choose another --out, or replace them with --overwrite."
            )


@contextmanager
def replacing_results(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder to fill with all of `RESULTS`, which then take the place of those in `folder`."""
    check_folder(folder, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".mvjax-", dir=folder) as temporary:
        staging = Path(temporary)
        yield staging
        for name in RESULTS:
            with (staging / name).open("r+b") as file:
                os.fsync(file.fileno())
        moves = [(folder / name, staging / f"earlier-{name}") for name in reversed(RESULTS) if (folder / name).exists()]
        moves += [(staging / name, folder / name) for name in RESULTS]
        with ExitStack() as undo:
            for source, target in moves:
                undo.callback(_move_back, source, target)
                source.replace(target)
            undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    with suppress(FileNotFoundError):  # The move that was interrupted may not have happened.
        target.replace(source)
