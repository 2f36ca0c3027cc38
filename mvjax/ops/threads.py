"""Settings of the whole process, BLAS threads and warning filters, kept as they were by fits in several threads."""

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
def thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@SharedContext
@contextmanager
def settings_restored() -> Iterator[None]:
    """`few_threads` and scikit-learn change both for moments, in ways that outlast calls from several threads."""
    blas_as_it_was = thread_pools().select(user_api="blas").limit()
    try:
        with warnings.catch_warnings():
            # Duplicate rows leave k-means fewer clusters than asked for, which its callers expect.
            warnings.filterwarnings("ignore", "Number of distinct clusters")
            yield
    finally:
        # Entered only now, since threadpoolctl heeds no other thread than the one that entered.
        with blas_as_it_was:
            pass
