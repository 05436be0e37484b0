"""Planes as kernels see them: an address and a shape, so that one compiled kernel serves every sample type."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arf_core.kernels.jit import subroutine

SAMPLE_TYPES = tuple(np.dtype(name) for name in ("float32", "uint8", "uint16", "int16"))
SLACK = 32
"""Floats beside each row of a `new_plane` and a `new_rows`, which whole vectors may run into."""

Floats = NDArray[np.float32]


class Plane(NamedTuple):
    """A 2-D array whose rows are contiguous. Its address is 0 when it is left out."""

    address: int
    stride_bytes: int
    height: int
    width: int
    sample_type: int


ABSENT = Plane(0, 0, 0, 0, 0)


def as_plane(array: NDArray[Any]) -> Plane:
    """Valid while `array` lives."""
    return Plane(array.ctypes.data, array.strides[0], len(array), array.shape[1], SAMPLE_TYPES.index(array.dtype))


@subroutine
def pitch_for(width: int) -> int:
    """An odd number of cache lines, in floats: with a power of two, rows would evict one another."""
    return ((width + 2 * SLACK + 15) // 16 | 1) * 16


def new_plane(height: int, width: int, margin: int = 0) -> Floats:
    """Zeros with aligned rows, SLACK beside them, and `margin` hidden rows above and below."""
    pitch, rows = pitch_for(width), height + 2 * margin
    memory = np.zeros(rows * pitch + 16, np.float32)
    start = -memory.ctypes.data // 4 % 16
    return memory[start : start + rows * pitch].reshape(rows, pitch)[margin : margin + height, SLACK : SLACK + width]


@subroutine
def new_rows(count: int, width: int) -> tuple[Floats, Plane]:
    """A kernel's scratch rows, like `new_plane`. The kernel must `keep` the array until it ends."""
    pitch = pitch_for(width)
    memory = np.zeros(count * pitch + 16, np.float32)
    address = (np.int64(memory.ctypes.data) + 63) // 64 * 64 + 4 * SLACK
    return memory, Plane(int(address), 4 * pitch, count, width, np.int64(0))  # type: ignore[arg-type]


@subroutine
def keep(memory: NDArray[Any]) -> int:
    """Numba frees an array after its last mention, which taking its address may well be."""
    return memory.size


@subroutine
def row(plane: Plane, y: int) -> int:
    return plane.address + y * plane.stride_bytes


@subroutine
def limit(index: int, size: int) -> int:
    return min(max(index, 0), size - 1)


@subroutine
def mirror(index: int, size: int) -> int:
    """Reflect an index into 0..size, about the outer side of the edge."""
    index %= 2 * size
    return min(index, 2 * size - 1 - index)
