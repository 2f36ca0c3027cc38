"""Sets JAX up for a command, before its first computation."""

import os
from contextlib import suppress

import jax
import platformdirs


def start(
    cache: bool,
    distributed: bool = False,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
) -> None:
    if distributed:
        # By default JAX would listen on every interface, whatever address was given.
        address = coordinator or os.environ.get("JAX_COORDINATOR_ADDRESS")
        listen_on = os.environ.get("JAX_COORDINATOR_BIND_ADDRESS", address)
        jax.distributed.initialize(address, processes, process_id, coordinator_bind_address=listen_on)
    elif (coordinator, processes, process_id) != (None, None, None):
        raise ValueError("--coordinator, --processes and --process-id need --distributed.")
    if cache and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = platformdirs.user_cache_path("mvjax") / "compiled"
        with suppress(OSError):  # A read-only home only costs the time of compiling.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # Private, since JAX runs the code in it.
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def is_first_process() -> bool:
    return jax.process_index() == 0
