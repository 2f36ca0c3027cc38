"""Time mvjax's file reading beside pandas.read_csv on the same files.

python experiments/reading.py [--case NAME]... [--scale 0.1]
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from mvjax.io import read_inputs

Files = tuple[list[Path], list[Path]]


def write_csv(path: Path, columns: dict[str, np.ndarray]) -> Path:
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


def write_views(folder: Path, n_samples: int, widths: list[int], *, samples_as_columns: bool = False) -> Files:
    rng, paths = np.random.default_rng(0), []
    for view, width in enumerate(widths):
        names = [f"s{i}" for i in range(n_samples)], [f"view{view}_{j}" for j in range(width)]
        rows, columns = names[::-1] if samples_as_columns else names
        values = {name: rng.standard_normal(len(rows)).round(4) for name in columns}
        paths.append(write_csv(folder / f"view{view}.csv", {"id": np.array(rows)} | values))
    return paths, []


def write_edges(folder: Path, n_nodes: int, n_edges: int) -> Files:
    rng = np.random.default_rng(0)
    source, target = rng.integers(n_nodes, size=(2, n_edges))
    columns = {"layer": rng.integers(2, size=n_edges), "source": source, "target": target}
    return [], [write_csv(folder / "edges.csv", columns)]


CASES: dict[str, Callable[[Path, float], Files]] = {
    "samples-as-rows": lambda folder, scale: write_views(folder, int(1000 * scale), [20_000] * 2),
    "samples-as-columns": lambda folder, scale: write_views(
        folder, 1000, [int(20_000 * scale)] * 2, samples_as_columns=True
    ),
    "million-rows": lambda folder, scale: write_views(folder, int(1e6 * scale), [100, 50]),
    "edges": lambda folder, scale: write_edges(folder, int(1e6 * scale), int(1e7 * scale)),
}


def measure(reader: str, files: Files) -> str:
    start = time.perf_counter()
    result = read_inputs(*files) if reader == "mvjax" else [pd.read_csv(path) for path in files[0] + files[1]]
    seconds = time.perf_counter() - start
    del result
    status = Path("/proc/self/status")
    peaks = [line.split()[1] for line in status.read_text().splitlines() if "VmHWM" in line] if status.exists() else []
    return f"{reader} {seconds:5.1f} s" + "".join(f", {int(peak) * 1024 / 1e9:.1f} GB" for peak in peaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append", help="default: all")
    parser.add_argument("--scale", type=float, default=1, help="share of the full number of rows")
    args = parser.parse_args()
    # A fresh process for each reading, so that its peak memory is its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for case in args.case or CASES:
            with tempfile.TemporaryDirectory() as folder:
                files = CASES[case](Path(folder), args.scale)
                results = [pool.submit(measure, reader, files).result() for reader in ("pandas", "mvjax")]
            print(f"{case:20}", *results, sep="   ", flush=True)


if __name__ == "__main__":
    main()
