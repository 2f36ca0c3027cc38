"""The `mvjax` command. Each command imports its work when it runs, so that `--help` answers at once."""

import atexit
import gc
import io
import sys

from mvjax.cli.commands import app

__all__ = ["app", "main"]


def main() -> None:
    # The garbage collector would spend a second on JAX's objects, half of it at exit.
    gc.disable()  # Until `runtime.start`, which follows the imports.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Names may hold letters that its encoding lacks.
    app(prog_name="mvjax")
