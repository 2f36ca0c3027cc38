"""The options and the line of JSON that every baseline shares. Scores are in percent; seconds leave out loading."""

import argparse
import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from mvjax import datasets, metrics

Methods = dict[str, Callable[[], np.ndarray]]


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--dataset", required=True, choices=datasets.NAMES)
    parser.add_argument("--seed", type=int, default=0)
    return parser


def percent_scores(truth: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    return {name: round(100 * value, 2) for name, value in metrics.score(truth, labels).items()}


def print_training(truth: np.ndarray, labels: np.ndarray, start: float, epochs: list[float], **extra: Any) -> None:
    """Report one model, trained since the `perf_counter` reading `start`; `epochs` holds each epoch's seconds."""
    timing = {"seconds": time.perf_counter() - start, "epoch_seconds": float(np.median(epochs)), "epochs": len(epochs)}
    print(json.dumps(percent_scores(truth, labels) | timing | extra))


def compare(description: str | None, methods_for: Callable[[datasets.Dataset, int], Methods]) -> None:
    """Run each method that suits the data set, and report them by name."""
    parser = argument_parser(description)
    parser.add_argument("--method", help="run this one alone")
    args = parser.parse_args()
    data = datasets.load(args.dataset)
    methods = methods_for(data, args.seed)
    if args.method and args.method not in methods:
        parser.error(f"the methods for {args.dataset} are {', '.join(methods)}")
    results = {}
    for name in [args.method] if args.method else methods:
        start = time.perf_counter()
        labels = methods[name]()
        seconds = time.perf_counter() - start
        results[name] = percent_scores(data.labels, labels) | {"seconds": round(seconds, 2)}
    print(json.dumps(results))
