"""Limit numerical libraries to one thread, which fixes their order of summation on any number of cores."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

lazy from threadpoolctl import ThreadpoolController


def limit_to_one_thread() -> AbstractContextManager[object]:
    """Return a context in which every loaded BLAS and OpenMP library uses one thread."""
    limiter: AbstractContextManager[object] = _find_thread_pools(len(sys.modules)).limit(limits=1)
    return limiter


@lru_cache(1)
def _find_thread_pools(module_count: int) -> ThreadpoolController:
    """Scan the loaded libraries, which takes milliseconds. Only a change of `module_count` can add one."""
    return ThreadpoolController()
