"""Sets JAX up for a command, before its first computation, and words its failures."""

import gc
import os
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import platformdirs

_UNREADABLE_ENTRY = "Error reading persistent compilation cache entry for '(?P<function>[^']+)'"


def start(
    cache: bool,
    distributed: bool = False,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
) -> None:
    if not gc.isenabled():
        gc.freeze()  # What the imports made lives until the end.
        gc.enable()
    # JAX would claim three quarters of a GPU at once, which fails beside another run or a notebook.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if distributed:
        _join_processes(coordinator or os.environ.get("JAX_COORDINATOR_ADDRESS"), processes, process_id)
    elif (coordinator, processes, process_id) != (None, None, None):
        raise ValueError("--coordinator, --processes and --process-id need --distributed.")
    if cache and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with suppress(OSError):  # A read-only home only costs the time of compiling.
            _keep_compiled_code(platformdirs.user_cache_path("mvjax") / "compiled")


def is_first_process() -> bool:
    return jax.process_index() == 0


def explain(error: RuntimeError) -> str | None:
    """One line on a failure of a device, its driver or another process; None for any other error."""
    reason = str(error).strip().partition("\n")[0]
    if "RESOURCE_EXHAUSTED" in reason:
        return f"The device ran out of memory ({reason}). Free it, or use the host's by setting JAX_PLATFORMS=cpu."
    if isinstance(error, jax.errors.JaxRuntimeError) or reason.startswith("Unable to initialize backend"):
        return f"JAX could not run: {reason}"
    return None


def _join_processes(address: str | None, processes: int | None, process_id: int | None) -> None:
    # That service takes SIGTERM for a request to save a checkpoint, and lets the process go on.
    jax.config.update("jax_enable_preemption_service", False)
    # By default JAX would listen on every interface, whatever address was given.
    listen_on = os.environ.get("JAX_COORDINATOR_BIND_ADDRESS", address)
    jax.distributed.initialize(address, processes, process_id, coordinator_bind_address=listen_on)


def _keep_compiled_code(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # Private, since JAX runs the code in it.
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    show_warning = warnings.showwarning

    def remove_unreadable_entry(message: Warning | str, *where: Any, **keywords: Any) -> None:
        """JAX warns of a damaged entry and compiles anew, but stores the result only where there is no entry."""
        if not (unreadable := re.match(_UNREADABLE_ENTRY, str(message))):
            show_warning(message, *where, **keywords)
            return
        for entry in folder.glob(f"{unreadable['function']}-*"):
            with suppress(OSError):
                entry.unlink()

    warnings.filterwarnings("always", _UNREADABLE_ENTRY)
    warnings.showwarning = remove_unreadable_entry
