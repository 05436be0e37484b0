"""Square crops of what the engine gave its network. They are in the units of the samples, about their middle."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from arf_core.engines.adaptive.engine import Inputs
from arf_core.engines.adaptive.track import Mean
from arf_core.frame import Array
from arf_core.kernels.adaptive import table
from arf_core.kernels.adaptive.tiles import TILE
from arf_core.kernels.runtime.shorts import ONE

BLOCK = 4
_FOLLOWED = 0.9  # pixels by which a block's motion may differ from its crop's


class Pair(NamedTuple):
    """What the gate sees. See `arf_core.kernels.adaptive.fusion`."""

    new: Any
    old: Any
    """After its change of exposure."""
    new_variance: Any
    old_variance: Any
    sigma: Any
    guide: Any
    """Zero for brightness."""
    limit: Any


class Earlier(NamedTuple):
    """A fusion whose result is one side of the next pair, cut where that side lay."""

    pair: Pair
    fused: Any
    variance: Any
    """Both as the engine made them, with the weights of that time."""
    is_followed: Any
    """1 in the blocks that moved as the whole crop did, and 0 elsewhere."""
    is_forward: Any
    """1 if the next pair joins this result to the same frame's future. Then nothing counts as followed."""


class Crops(NamedTuple):
    """One crop, or a batch of them along a last axis."""

    pair: Pair
    frame: Any
    """Looking ahead, the pair is this frame's mean with the past, and the future."""
    guide: Any
    """The stages'."""
    conditions: Any
    earlier: tuple[Earlier, ...] = ()
    """The oldest first."""
    clean: Any = None
    probes: Any = None
    """Two patterns that the error must not resemble: the loss has the square of its mean product with each."""


def probe_for(pattern: Array, cost: float) -> Array:
    """An error of `pattern` itself has that `cost`, unless the pattern is very faint."""
    return np.asarray(pattern * (cost**0.5 / (np.mean(pattern**2) + 0.003)), np.float32)


class Snapshot:
    """A copy of one plane's `Inputs`, whose samples are multiplied by a factor as they are cut."""

    def __init__(self, inputs: Inputs) -> None:
        track, new, old, self._conditions, live = inputs
        self._live = live and Snapshot(live)
        assert track.scale
        self.has_history, self._gain, moved = old is not None, track.scale.gain, old or new
        self._exposure = (1 + moved.exposure[0] / ONE, float(moved.exposure[2])) if old else (1, 0)
        means: dict[str, Mean] = {"new": new, "old": moved, "fused": track.present}
        self._pixels = {name: mean.pyramid[0].copy() for name, mean in means.items()} | {"frame": track.new[0].copy()}
        self._blocks = {name: mean.variance / np.float32(ONE) for name, mean in means.items()}
        for name in ("gate", "stage"):
            self._blocks[name] = track.maps(name)[0][table.CHANNELS - 1 :: table.CHANNELS] / np.float32(table.FEATURE)
        self._blocks["sigma"] = np.maximum(track.sigma, 1) * np.float32(track.largest_sigma / ONE)
        self._limit, self._field = float(track.limit[0]), track.field.copy()

    def _cut(self, corner: Array, side: int, factor: float) -> tuple[Pair, dict[str, Array], dict[str, Array]]:
        (top, left), (row, column), unit = corner, (corner + BLOCK // 2) // BLOCK, np.float32(factor / self._gain)
        pixels = {name: plane[top:, left:][:side, :side] * unit for name, plane in self._pixels.items()}
        blocks = {
            name: plane[row:, column:][: side // BLOCK, : side // BLOCK].copy() for name, plane in self._blocks.items()
        }
        old = pixels["old"] * np.float32(self._exposure[0]) + self._exposure[1] * unit
        variances = blocks["new"], blocks["old"]
        return (
            Pair(pixels["new"], old, *variances, blocks["sigma"] * unit, blocks["gate"], self._limit * unit),
            pixels,
            blocks,
        )

    def _source(self, corner: Array, side: int) -> tuple[Array, Array]:
        """The corner of a crop in the frame before, and which blocks really came from there."""
        rows, columns = ((np.arange(0, side, BLOCK) + start + (TILE + BLOCK) // 2) // TILE for start in corner)
        motion = np.array([self._field[axis::2][rows[:, None], columns] for axis in range(2)])
        step = np.rint(np.sort(motion.reshape(2, -1))[:, motion[0].size // 2]).astype(int)
        source = np.clip(corner + step, 0, np.subtract(self._pixels["new"].shape, side))
        return source, np.abs(motion - (source - corner)[:, None, None]).max(axis=0) < _FOLLOWED

    def crop(self, corner: Array, side: int, factor: float = 1, before: Sequence["Snapshot | None"] = ()) -> Crops:
        """`corner` is at multiples of eight. `before` are of the frames before, the latest first, or else None."""
        pair, pixels, blocks = self._cut(corner, side, factor)
        crops, later = Crops(pair, pixels["frame"], blocks["stage"], self._conditions), self
        fusions = [each and (each._live or each) for each in before]
        for snapshot in [self._live, *fusions][: len(before)] if self._live else fusions:
            is_followed, is_forward = np.zeros_like(pair.sigma), False
            if snapshot and snapshot.has_history and later.has_history:
                if not (is_forward := snapshot is self._live):
                    corner, is_followed[:] = later._source(corner, side)
                pair, pixels, blocks = snapshot._cut(corner, side, factor)
            earlier = Earlier(pair, pixels["fused"], blocks["fused"], is_followed, np.float32(is_forward))
            crops, later = crops._replace(earlier=(earlier, *crops.earlier)), snapshot or later
        return crops


def stacked(crops: Sequence[Crops], down: int = 1, across: int = 1) -> Crops:
    """A batch. A step of -1 mirrors it."""

    def stack(*parts: Array) -> Array:
        whole = np.array(parts)
        return np.ascontiguousarray(np.moveaxis(whole[..., ::down, ::across] if whole.ndim > 2 else whole, 0, -1))

    batch: Crops = jax.tree.map(stack, *crops)
    return batch
