"""The passes that take one plane through one network. Each list is made once, and run for every frame."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np

from arf_core.engines.adaptive import motion, network
from arf_core.engines.adaptive.motion import Effort
from arf_core.engines.adaptive.tables import Network, Tables
from arf_core.engines.adaptive.track import Mean, Track
from arf_core.engines.noise.profile import NoiseProfile
from arf_core.frame import Array
from arf_core.kernels.adaptive import fusion, gate, stage, warp
from arf_core.kernels.adaptive.maps import Pair, describe, map_noise, trace_edges
from arf_core.kernels.adaptive.motion import rescale
from arf_core.kernels.adaptive.pyramid import LEVELS
from arf_core.kernels.adaptive.tiles import TILE
from arf_core.kernels.runtime.passes import Packed, Pass
from arf_core.kernels.runtime.shorts import ONE

Owner = TypeVar("Owner")
Key = ParamSpec("Key")
_BLOCK_STEP = 1 << LEVELS - 2  # rows of blocks that make one row of the coarsest maps
_CLOSE = 0.04  # conditions that move less leave the weights as they are
_CLEAN_LEVELS = 2
"""Motion is matched against the last result at these. Above them the mean is clean enough, and has all its texture."""


def _made_once(method: Callable[Concatenate[Owner, Key], list[Pass]]) -> Callable[Concatenate[Owner, Key], list[Pass]]:
    """`functools.cache` would keep the owner, and with it every plane, alive."""

    @functools.wraps(method)
    def remembered(owner: Owner, /, *arguments: Key.args, **_: Key.kwargs) -> list[Pass]:
        made: dict[object, list[Pass]] = vars(owner).setdefault(f"_{method.__name__}", {})
        if arguments not in made:
            made[arguments] = method(owner, *arguments, **_)
        return made[arguments]

    return remembered


def _padded(planes: list[Array]) -> list[Array | None]:
    return [*planes, *[None] * (LEVELS - len(planes))]


class Moving:
    """The passes that bring a track's history onto its new frame."""

    def __init__(self, track: Track, effort: Effort) -> None:
        self.track, self.effort = track, effort
        luma, (down, across) = track.luma or track, track.halvings
        level = min(down, across, 1)
        steps = (1 << down - level, 1 << across - level)
        noise = (luma.new[2 + level], *steps, track.curve, track.gains, track.sigma)
        self.map_noise = Pass(map_noise, len(track.sigma), track.sigma.size, *noise)

    @_made_once
    def search(self, past: Mean, has_result: bool) -> list[Pass]:
        track, clean = self.track, _CLEAN_LEVELS * has_result
        old = track.result[:clean] + past.pyramid[clean:]
        return motion.estimation(track.new, old, track.field, track.motion_variance, self.effort)

    @_made_once
    def align(self, past: Mean, moved: Mean) -> list[Pass]:
        track, effort, work = self.track, self.effort, self.track.new[0].size
        way = (track.field, effort.tolerance, motion.TABLES[effort.taps], track.new[0], track.typical_sigma)
        passes = [
            Pass(
                warp.warp,
                track.height // TILE,
                work,
                past.pyramid[0],
                past.variance,
                *way,
                moved.packed,
                moved.variance,
            ),
            Pass(warp.survey, 1, 0, track.new[-1], moved.pyramid[-1], track.tolerance, moved.exposure),
        ]
        if track.luma:
            steps = (float(1 << halvings) for halvings in track.halvings)
            passes.insert(0, Pass(rescale, len(track.field) // 2, work // 32, track.luma.field, track.field, *steps))
        return passes


class Plan:
    """The passes that run a network on a track."""

    def __init__(self, track: Track, source: Network, is_hurried: bool) -> None:
        self._track, self._layout, self._is_chroma = track, source.layout, track.luma is not None
        self._is_hurried, self._tables = is_hurried, Tables(source, self._is_chroma)
        self.conditions, self._fitted_sigma = np.zeros(network.CONDITIONS, np.float32), 0.0
        """Those that the weights are fitted to."""
        self._noise: NoiseProfile | None = None
        ones = np.full(track.width, ONE, np.int16)
        self.frame = Mean(track.new, np.broadcast_to(ones, (track.height // 4, track.width)), np.zeros(4, np.int16))
        """The new frame, as the mean of itself."""

    def fit(self, noise: NoiseProfile, has_future: bool) -> None:
        sigma = self._track.largest_sigma
        if noise is self._noise and sigma == self._fitted_sigma and has_future == self.conditions[network.HAS_FUTURE]:
            return
        self._noise, conditions = noise, network.describe(noise, self._is_chroma, self._is_hurried, has_future)
        if sigma != self._fitted_sigma or np.abs(conditions - self.conditions).max() > _CLOSE:
            self.conditions, self._fitted_sigma = conditions, sigma
            self._tables.fit(conditions, sigma)

    @_made_once
    def fuse(self, new: Mean, old: Mean | None, fused: Mean, most_share: float) -> list[Pass]:
        """Also makes the stages' maps."""
        track, blocks, work = self._track, self._track.height // 4, self._track.new[0].size
        other = old or new
        pair = Packed(
            Pair,
            new.packed,
            other.packed,
            new.variance,
            other.variance,
            other.exposure,
            track.sigma,
            self._tables.hints,
            track.limit,
        )
        outcome = (fused.packed, fused.variance, _padded(track.maps("stage")), most_share)
        passes, guide, down = [], None, 2.0 ** (track.halvings[0] - track.halvings[1])
        if track.luma:
            guide, luma = track.luma.maps("stage")[track.halvings[1]], track.luma.result[track.halvings[1] + 1]
            passes.append(Pass(trace_edges, blocks, work // 8, luma, down, track.luma.typical_sigma, outcome[2][0]))
        carried = None
        if old and self._layout.gate:
            maps = _padded(track.maps("gate"))
            passes.append(Pass(describe, blocks, work // 16, pair, maps, guide, down, step=_BLOCK_STEP))
            for index, (shape, unit) in enumerate(zip(self._layout.gate, self._tables.units, strict=False)):
                level, is_last = shape.level, index == len(self._layout.gate) - 1
                levels = range(level + 1, 3 if is_last else level + 2)  # decisions are made for blocks
                carry = [track.plane(f"carry {index % 2}", each, unit.outputs) for each in levels]
                arguments = (unit, level, pair, maps[max(level - 1, 0)], carried, _padded(carry))
                passes.append(
                    Pass(gate.probe, 2 * blocks >> level, (work >> 2 * level) * shape.cost, *arguments, step=len(carry))
                )
                carried = carry[-1]
        return [*passes, Pass(fusion.fuse, blocks, work // 4, pair, carried, outcome, step=_BLOCK_STEP)]

    @_made_once
    def restore(self, fused: Mean) -> list[Pass]:
        """On the way down, a stage also makes its result's pyramid. On the way up, it adds what the coarser one did."""
        track, first = self._track, self._layout.optional_stages * (self._is_chroma or self._is_hurried)
        shapes, units = self._layout.stages[first:], self._tables.units[len(self._layout.gate) + first :]
        current, before, maps = list(fused.pyramid), list(fused.pyramid), track.maps("stage")
        passes, carried, last = [], None, shapes[0].level
        for index, (shape, unit) in enumerate(zip(shapes, units, strict=True)):
            level, later = shape.level, [each.level for each in shapes[index + 1 :]]
            if later:
                own = track.plane(f"stage {later.count(level) % 2}", level)
                targets = [
                    own,
                    *(track.plane(f"before {index}", coarser) for coarser in range(level + 1, later[0] + 1)),
                ]
            else:
                targets = track.result[: 1 if self._is_chroma else LEVELS]
            coarse = (current[last], before[last]) if last > level else (None, None)
            carry = track.plane(f"carry {index % 2}", level + 1, unit.outputs) if unit.outputs else None
            new = track.new[level] if unit.others else None
            inputs = (current[level], *coarse, fused.pyramid[level], new, maps[max(level - 1, 0)], carried)
            rows, step = len(targets[0]), max(1 << len(targets) - 1, 2)
            passes.append(
                Pass(
                    stage.stage,
                    rows,
                    targets[0].size * shape.cost,
                    unit,
                    *inputs,
                    carry,
                    _padded(targets),
                    not later,
                    step=step,
                )
            )
            current[level : level + len(targets)], before[level + 1 : level + len(targets)] = targets, targets[1:]
            carried, last = carry, level
        return passes
