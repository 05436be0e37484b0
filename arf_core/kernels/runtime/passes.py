"""A pass: one kernel with its arguments, laid out in memory so that any thread can run a band of its rows."""

import functools
import struct
import threading
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from arf_core.kernels.runtime.jit import callback, subroutine
from arf_core.kernels.runtime.planes import ABSENT, Plane, as_plane
from arf_core.kernels.runtime.vectors import numba_type

ENTRY, ROWS, STEP, MOST_THREADS, ARGUMENTS = range(5)
"""The words of a pass."""
_WORK_PER_THREAD = 3_000  # less is done before another thread has joined in
_compiling = threading.Lock()


class Banded:
    """A kernel `body(top, bottom, ...)`, whose other parameters are int, float, Plane or named tuples of those."""

    def __init__(self, body: Callable[..., None]) -> None:
        self._body, self._compiled = body, None
        self.kinds = list(typing.get_type_hints(body).values())[2:-1]

    @property
    def entry(self) -> int:
        """Its machine code, which is compiled or loaded at the first use."""
        if self._compiled is None:
            with _compiling:
                self._compiled = self._compiled or self._compile()
        return self._compiled.address  # type: ignore[no-any-return]

    def _compile(self) -> Any:
        # Given as globals, because Numba cannot cache a closure over compiled functions.
        names = {"__name__": __name__, "body": subroutine(self._body), "unpack": _unpacker(self.kinds)}
        entry = types.FunctionType(_entry.__code__, names)
        entry.__qualname__ = f"{self._body.__module__}.{self._body.__name__}"
        return callback(entry, 3)


def _entry(top: int, bottom: int, arguments: int) -> None:
    body(top, bottom, *unpack(arguments))  # type: ignore[name-defined]  # noqa: F821


def _unpacker(kinds: Sequence[Any]) -> Any:
    whole = numba.types.BaseTuple.from_types([numba_type(kind) for kind in kinds])

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        layout = context.get_value_type(whole)  # all its members are 8 bytes wide
        return builder.load(builder.inttoptr(values[0], ir.PointerType(layout)))

    return numba.extending.intrinsic(lambda _, address: (whole(numba.int64), lower))


@functools.cache
def _members(kind: Any) -> list[Any]:
    return list(typing.get_type_hints(kind).values())


def _words(kinds: Sequence[Any], values: Sequence[Any]) -> list[int]:
    words: list[int] = []
    for kind, value in zip(kinds, values, strict=True):
        if kind is Plane:
            words += ABSENT if value is None else as_plane(value)
        elif kind is int:
            words.append(value.ctypes.data if isinstance(value, np.ndarray) else value)
        elif kind is float:
            words += struct.unpack("q", struct.pack("d", value))
        elif isinstance(value, Packed):
            words += value.words
        else:
            words += _words(_members(kind), [None] * len(_members(kind)) if value is None else value)
    return words


class Packed:
    """An argument of a named tuple's `kind`, laid out once for all the passes that take it."""

    def __init__(self, kind: type, *members: Any) -> None:
        self.words, self._members = _words(_members(kind), members), members


class Pass:
    """It keeps its arguments alive, and may be run again and again.

    An array is passed as a Plane or, to an int, as its address; None is an absent Plane. `work` is in pixels of a
    stage. Bands start at multiples of `step`.
    """

    def __init__(self, kernel: Banded, rows: int, work: int, *arguments: Any, step: int = 1) -> None:
        self.most_threads = max(work // _WORK_PER_THREAD, 1) if rows > step else 1
        head = (kernel.entry, rows, step, self.most_threads)
        self._words, self._arguments = np.array([*head, *_words(kernel.kinds, arguments)], np.int64), arguments
        self.address = self._words.ctypes.data

    def on(self, *planes: NDArray[Any]) -> "Pass":
        """The same pass, now with these as its first arguments. That is far quicker than making another."""
        self._words[ARGUMENTS : ARGUMENTS + len(ABSENT) * len(planes)] = [
            n for plane in planes for n in as_plane(plane)
        ]
        self._arguments = (*planes, *self._arguments[len(planes) :])
        return self
