"""Running a script as a fresh process, for its result, time and memory."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any


def run_python(*arguments: object, python: str = sys.executable) -> tuple[str, dict[str, float]]:
    """A fresh interpreter's output, and its seconds and peak memory. No compiled code is cached."""
    command = [python, *map(str, arguments)]
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command[1:])} failed.")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return output, {"process_seconds": time.perf_counter() - start, "peak_gb": usage.ru_maxrss * bytes_per_unit / 1e9}


def run_script(script: str, *arguments: object) -> dict[str, Any]:
    """The JSON on the last line that a script of this folder prints, with its process's seconds and peak memory."""
    output, measured = run_python(Path(__file__).parent / script, *arguments)
    return json.loads(output.splitlines()[-1]) | measured


def print_row(*cells: object) -> str:
    """Print one row of a Markdown table, and return it."""
    line = "| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |\n"
    print(line, end="", flush=True)
    return line


def print_header(*names: object) -> str:
    return print_row(*names) + print_row(*["---"] * len(names))
