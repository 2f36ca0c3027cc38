"""The share of a fit that compiled JAX code runs on this CPU, which is the most that an accelerator could take.

python experiments/device_share.py CASE [--size 1000000], for a case of scale.py or the path of an .h5ad
"""

import argparse
import gzip
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import jax
from scale import CASES
from trial import apply

import mvjax


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case")
    parser.add_argument("--size", type=int, default=1_000_000)
    args = parser.parse_args()
    if args.case in CASES:
        data = CASES[args.case](args.size)
        fit = partial(apply, (mvjax.LGMGC if data.graphs else mvjax.VMCCD)(data.n_clusters, random_state=0).fit, data)
    else:
        fit = partial(mvjax.VMCCD(random_state=0).fit, mvjax.io.read_inputs([args.case]).tables)
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # So that each call lasts as long as its work.
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level, options.host_tracer_level = 0, 1
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, create_perfetto_trace=True, profiler_options=options):
            start = time.perf_counter()
            fit()
            seconds = time.perf_counter() - start
        with gzip.open(next(Path(folder).rglob("perfetto_trace.json.gz"))) as file:
            events = json.load(file)["traceEvents"]
    running = sum(event["dur"] for event in events if "Executable::ExecuteHelper" in event.get("name", "")) / 1e6
    print(f"{args.case}: {running:.1f} of {seconds:.1f} seconds, or {running / seconds:.0%}")


if __name__ == "__main__":
    main()
