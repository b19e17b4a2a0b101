"""Fitting on one thread, because the order of a threaded sum would change the last digits."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[object]:
    limited: AbstractContextManager[object] = _libraries(len(sys.modules)).limit(limits=1)
    return limited


@lru_cache(maxsize=1)
def _libraries(modules_imported: int) -> ThreadpoolController:
    """Finding them takes longer than a small fit, so they are looked for again only after an import."""
    return ThreadpoolController()
