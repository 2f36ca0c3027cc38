"""Settings of the whole process, BLAS threads and warning filters, changed safely from several threads."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


class SharedContext(ContextDecorator):
    """A context that the first thread to come enters, and the last to go leaves.

    If each thread saved and restored a setting itself, the last would restore what another had changed.
    """

    def __init__(self, make_context: Callable[[], AbstractContextManager]) -> None:
        self._make_context = make_context
        self._lock = threading.Lock()
        self._entered = ExitStack()
        self._n_inside = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                self._entered.enter_context(self._make_context())
            self._n_inside += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                self._entered.close()


@cache
def thread_pools(api: str) -> ThreadpoolController:
    """The pools of "blas", whose size holds for the whole process, or of "openmp", whose size holds for one thread."""
    return ThreadpoolController().select(user_api=api)


@SharedContext
@contextmanager
def settings_restored() -> Iterator[None]:
    """scikit-learn changes both settings for moments, in ways that outlast calls from several threads."""
    with warnings.catch_warnings(), thread_pools("blas").limit():
        # Duplicate rows leave k-means fewer clusters than asked for, which its callers expect.
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        yield


@SharedContext
def one_blas_thread() -> AbstractContextManager:
    return thread_pools("blas").limit(limits=1)
