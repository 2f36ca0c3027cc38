"""The command line of lgmgc.py and vmccd.py."""

import argparse
import atexit
import gc
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import published
from measure import print_header, print_row
from studies import SCORES, Study
from trial import Trial, parse_option, with_spread

import mvjax


def main(description: str | None, datasets: Sequence[str], studies: Mapping[str, Study]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--dataset", required=True, nargs="+", choices=datasets)
    parser.add_argument("--paper", action="store_true", help="use the published settings")
    parser.add_argument("--seeds", type=int, default=1, help="how many; of several, each also shuffles the rows")
    parser.add_argument("--study", nargs="+", choices=studies, default=[])
    parser.add_argument("--set", nargs="+", default=[], metavar="OPTION=VALUE", help="options of the estimator")
    parser.add_argument("--out", type=Path, default=Path("study-out"), help="folder for a study's table and plot")
    parser.add_argument("--json", action="store_true", help="end with a line of JSON")
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be at least 1")
    gc.set_threshold(100_000)  # As the command does, which saves a second.
    atexit.register(gc.freeze)
    options = dict(map(parse_option, args.set))
    try:
        for name in args.dataset:
            trial = Trial(name, mvjax.datasets.load(name), args.paper, args.seeds, options)
            for study in args.study:
                _run_study(trial, studies[study], args.out / f"{name}-{study}{'-paper' * args.paper}")
            if not args.study:
                _compare(trial, args.json)
    except (ValueError, OSError, FloatingPointError) as error:
        raise SystemExit(f"Error: {error}") from error


def _compare(trial: Trial, as_json: bool) -> None:
    trial.estimator()  # Imports JAX, which is not part of a fit's time.
    start = time.perf_counter()
    scores = trial.scores()
    seconds = (time.perf_counter() - start) / trial.n_seeds
    print_header(trial.name, *SCORES, "Seconds per fit")
    print_row(
        f"{'paper settings' if trial.paper else 'default'}, {trial.n_seeds} seed(s)", *with_spread(scores), seconds
    )
    if known := published.SCORES.get(trial.name):
        print_row("published", *(f"{value:.2f}" for value in known), *[""] * (5 - len(known)))
    if as_json:
        print(json.dumps(dict(zip(map(str.lower, SCORES), scores.mean(0), strict=True)) | {"seconds": seconds}))


def _run_study(trial: Trial, study: Study, stem: Path) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    print(f"\n{stem.name}")
    rows = study(trial, stem.with_suffix(".png"))
    lines = [print_header(*next(rows)), *(print_row(*row) for row in rows)]
    stem.with_suffix(".md").write_text("".join(lines), encoding="utf-8")
