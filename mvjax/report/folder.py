"""Replaces the results in an output folder all together, or not at all."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mvjax.ops.scratch import scratch_folder

CLUSTERS, LEVELS, MARKERS, EMBEDDING = "clusters.csv", "levels.csv", "markers.csv", "embedding.npy"
MODEL, PAGE, SUMMARY = "model.safetensors", "report.html", "summary.json"
# The summary leaves first and arrives last, so that even after a power cut it vouches for the files beside it.
RESULTS = (CLUSTERS, LEVELS, MARKERS, EMBEDDING, MODEL, PAGE, SUMMARY)
FIGURES = "figures"
_FIGURE_NAME = re.compile(r"(map(-(k|batch-|annotation-)\d+)?|tissue|markers|survival|training)\.svg")


def check_folder(folder: Path, overwrite: bool, figures: bool = False) -> None:
    """Refuse a folder that results, with or without `figures`, cannot or may not go to. Nothing is created."""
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
    if figures:
        _check_figures(folder)


@contextmanager
def replacing_results(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder to fill with all of `RESULTS`, which then take the place of those in `folder`.

    Any files in its subfolder `FIGURES` take the place of the earlier figures, which go even if there are no new ones.
    """
    check_folder(folder, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder) as staging:
        yield staging
        figures = [f"{FIGURES}/{path.name}" for path in sorted(staging.glob(f"{FIGURES}/*"))]
        if figures:
            _check_figures(folder)
        new, earlier = [*figures, *RESULTS], [*_earlier_figures(folder), *RESULTS]
        for name in new:
            with (staging / name).open("r+b") as file:
                os.fsync(file.fileno())
        leaving = [folder / name for name in reversed(earlier) if (folder / name).exists()]
        moves = [(path, staging / f"earlier-{path.name}") for path in leaving]
        moves += [(staging / name, folder / name) for name in new]
        with ExitStack() as undo:
            if figures and not (folder / FIGURES).exists():
                (folder / FIGURES).mkdir()
                undo.callback((folder / FIGURES).rmdir)
            for source, target in moves:
                undo.callback(_move_back, source, target)
                source.replace(target)
            undo.pop_all()
    if len(earlier) > len(RESULTS):
        with suppress(OSError):  # It stays if it holds anything.
            (folder / FIGURES).rmdir()


def _earlier_figures(folder: Path) -> list[str]:
    """The figures that the summary in `folder` lists. All other files beside them are the user's."""
    try:
        listed = json.loads((folder / SUMMARY).read_bytes())["figures"]
        return [name for name in _named_like_figures(folder) if name in listed]
    except OSError, ValueError, LookupError, TypeError:
        return []


def _named_like_figures(folder: Path) -> list[str]:
    return [f"{FIGURES}/{path.name}" for path in folder.glob(f"{FIGURES}/*") if _FIGURE_NAME.fullmatch(path.name)]


def _check_figures(folder: Path) -> None:
    if (folder / FIGURES).is_file():
        raise NotADirectoryError(f"Cannot write figures to {folder / FIGURES}: it is a file. Choose another --out.")
    if foreign := set(_named_like_figures(folder)) - set(_earlier_figures(folder)):
        raise FileExistsError(
            f"{folder / min(foreign)} is not from an earlier run, and a figure could take its place. "
            "Move it, or choose another --out."
        )


def _move_back(source: Path, target: Path) -> None:
    with suppress(FileNotFoundError):  # The move that was interrupted may not have happened.
        target.replace(source)
