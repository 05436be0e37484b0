"""Which cores the codecs are using, so that the kernels leave those alone.

A kernel's thread that shares a core with a codec holds up each pass, and the others wait for it.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_busy: set[int] = set()  # thread identities; each change is atomic


@contextmanager
def occupying_a_core() -> Iterator[None]:
    _busy.add(threading.get_ident())
    try:
        yield
    finally:
        _busy.discard(threading.get_ident())


def occupied_cores() -> int:
    return len(_busy)
