"""One picture of a source, in the source's own planes and depth."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

MAX_SIDE = 16_384
Array = NDArray[Any]
Planes = tuple[Array, ...]
"""Grey: one HxW array. RGB: one HxWx3 array. YUV: three 2-D arrays, whose chroma may be subsampled."""


@dataclass(frozen=True)
class Frame:
    """Nobody changes a frame's arrays once it is made, so frames cross threads freely."""

    planes: Planes
    peak: float
    """Full scale: 255 for 8 bits, 1023 for 10 bits held in uint16, 1.0 for float."""
    index: int
    timestamp_s: float
    """Since the source's first frame."""
    interlaced: bool = False
    reference: Planes | None = None
    """The same picture without noise, where that is truly known."""

    @property
    def layout(self) -> Literal["grey", "rgb", "yuv"]:
        return "yuv" if len(self.planes) == 3 else "rgb" if self.planes[0].ndim == 3 else "grey"
