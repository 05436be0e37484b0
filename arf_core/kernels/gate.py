"""The gate: a small network at quarter size that decides how much history to keep, and the fusion that obeys it.

`maps` holds MAPS rows for each row of cells.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arf_core.kernels.bands import Bands, claim
from arf_core.kernels.cells import CHANNELS, FEATURES, GUARD, MISMATCH, PRECISION, STEP, VARIANCE
from arf_core.kernels.convolution import convolve
from arf_core.kernels.jit import LANES, kernel
from arf_core.kernels.planes import Floats, Plane, keep, limit, new_rows, row
from arf_core.kernels.rows import peek, repeat_ends, shrink_row, stretch_rows, widen
from arf_core.kernels.tiles import tile_rows
from arf_core.kernels.vectors import Int, Pointer, Vec, clamp, fma, generated, lerp, loop

SHARE, LIFT, NEW_VARIANCE, PRECISIONS = range(4)
"""History's share of the fused frame; a change of brightness; v; p at each of three scales."""
MAPS = PRECISIONS + 3
LOGITS = 5
GROUP = 4
"""Hidden channels that are computed together."""
_RING = 8  # rows kept of each layer: enough for a dilation of 3
_SURVEYED = 3000
_SLOPE_DAMPING = 1.0  # a picture with less contrast than noise says little about gain


def decide(logits: Sequence[Any], cell: Callable[[int], Any], clip: Callable[[Any, float, float], Any]) -> list[Any]:
    """The MAPS values from the network's outputs and a cell's channels. Runs on vectors here, and on JAX arrays."""
    odds = [clip(logit, -12, 12) * (1 / 32) + 1 for logit in logits]
    for _ in range(5):  # (1 + z/32)^32 is close to exp(z)
        odds = [value * value for value in odds]
    share, lift = (value / (value + 1) * cell(GUARD) for value in odds[:2])
    share = share * 0.98
    variance = share * share * cell(VARIANCE) + (1 - share) * (1 - share)
    precision = cell(PRECISION) / variance
    return [share, lift * cell(STEP), variance, *(precision * value for value in odds[2:])]


@generated
def _hidden(
    target: Pointer, stride: Int, rows: Pointer, count: Int, dilation: Int, weights: Pointer, bias: Pointer, width: Int
) -> None:
    channels = list(tile_rows(target, stride, 0, GROUP))
    for x, sums in convolve(rows, count, (dilation * -1, 0, dilation), weights, GROUP, width):
        for channel, total in enumerate(sums):
            channels[channel].store(x, clamp(total + bias[channel], 0, 64))


@generated
def _head(
    maps: Pointer, cells: Pointer, stride: Int, rows: Pointer, count: Int, weights: Pointer, bias: Pointer, width: Int
) -> None:
    targets, channels = list(tile_rows(maps, stride, 0, MAPS)), list(tile_rows(cells, stride, 0, CHANNELS))
    for x, sums in convolve(rows, count, (0,), weights, LOGITS, width):
        logits = [total + bias[index] for index, total in enumerate(sums)]
        values = decide(logits, lambda channel, x=x: channels[channel].load(x), clamp)  # type: ignore[misc]
        for target, value in zip(targets, values, strict=True):
            target.store(x, value)


@kernel
def gate(
    bands: Bands,
    cells: Plane,
    features: int,
    dilations: NDArray[np.int64],
    weights: Floats,
    biases: Floats,
    maps: Plane,
) -> None:
    """3x3 layers on the first `features` channels, then a 1x1 head. Edges are repeated.

    `weights` is, for each layer, [group, input, row, column, output], and then the head's [input, logit].
    """
    layers, height, width = len(dilations), cells.height // CHANNELS, cells.width
    hidden = (len(biases) - LOGITS) // layers
    memory, ring = new_rows(layers * _RING * hidden, width)
    table = np.empty(3 * max(hidden, FEATURES), np.int64)
    rows, reach = np.int64(table.ctypes.data), 0
    for layer in range(1, layers):
        reach += dilations[layer]
    top, bottom = claim(bands, np.int64(0))
    while top < bottom:
        for last in range(top - 2 * reach, bottom):
            taps, bias, ahead = np.int64(weights.ctypes.data), np.int64(biases.ctypes.data), reach
            for layer in range(layers):
                ahead -= dilations[layer] if layer else 0
                y, inputs, room = last + ahead, hidden if layer else features, hidden if layer else FEATURES
                if max(top - ahead, 0) <= y < height:
                    for tap in range(3):
                        line = limit(y + (tap - 1) * dilations[layer], height)
                        first = (
                            row(ring, ((layer - 1) * _RING + line % _RING) * hidden)
                            if layer
                            else row(cells, line * CHANNELS)
                        )
                        for channel in range(inputs):
                            table[3 * channel + tap] = first + channel * ring.stride_bytes
                    first = (layer * _RING + y % _RING) * hidden
                    for channel in range(0, hidden, GROUP):
                        target, own = row(ring, first + channel), taps + 4 * 9 * room * channel
                        _hidden(
                            target,
                            ring.stride_bytes,
                            rows,
                            3 * inputs,
                            dilations[layer],
                            own,
                            bias + 4 * channel,
                            width,
                        )
                    for channel in range(hidden):
                        repeat_ends(row(ring, first + channel), width)
                taps, bias = taps + 4 * 9 * room * hidden, bias + 4 * hidden
            if last >= top:
                for channel in range(hidden):
                    table[channel] = row(ring, ((layers - 1) * _RING + last % _RING) * hidden + channel)
                _head(
                    row(maps, last * MAPS),
                    row(cells, last * CHANNELS),
                    ring.stride_bytes,
                    rows,
                    hidden,
                    taps,
                    bias,
                    width,
                )
                repeat_ends(row(maps, last * MAPS + NEW_VARIANCE), width)  # the next warp reads a little beyond
        top, bottom = claim(bands, bottom - top)
    keep(memory), keep(table)


@generated
def _mix(fused: Pointer, new: Pointer, share: Pointer, lift: Pointer, gain: Vec, offset: Vec, width: Int) -> None:
    for x in loop(width, LANES):
        history = fused.load(x)
        history += fma(history, gain, offset) + widen(lift, x, 4)
        fused.store(x, lerp(new.load(x), history, widen(share, x, 4)))


@kernel
def fuse(
    bands: Bands,
    new: Plane,
    share: Plane,
    lift: Plane,
    gain: float,
    offset: float,
    fused: Plane,
    half: Plane,
    quarter: Plane,
) -> None:
    """Average `new` into the warped history in `fused`, and make its pyramid. Bands are rows of `quarter`.

    History is first brightened by `lift`, and everywhere by `gain` times itself plus `offset`.
    """
    memory, scratch = new_rows(np.int64(2), quarter.width)
    top, bottom = claim(bands, np.int64(0))
    while top < bottom:
        for y in range(4 * top, 4 * bottom):
            for index, source in enumerate((share, lift)):
                stretch_rows(row(scratch, index), source, y, np.int64(4), np.bool_(False))
            _mix(
                row(fused, y),
                row(new, y),
                scratch.address,
                scratch.address + scratch.stride_bytes,
                gain,
                offset,
                new.width,
            )
            shrink_row(fused, y, half, quarter)
        top, bottom = claim(bands, bottom - top)
    keep(memory)


@kernel
def survey(maps: Plane, cells: Plane, means: Plane) -> tuple[float, float, float, float]:
    """Over a sample of cells: history's mean share, the mean variance, and the change of exposure as (gain, offset).

    That change is too slight for the gate to see in one cell, yet history would lag behind it by several frames.
    The gate's shares must not weigh the cells: any liking of theirs for one sign would pass for a change.
    """
    count = shares = variances = 0.0
    weights, levels, squares, steps, products, lifted = 1e-9, 0.0, 0.0, 0.0, 0.0, 0.0
    spacing, origin = 1 + int(np.sqrt(means.height * means.width / _SURVEYED)), np.float64(peek(means.address, 0))
    for y in range(0, means.height, spacing):
        for x in range(0, means.width, spacing):
            step = peek(row(cells, y * CHANNELS + STEP), x)
            precision = peek(row(cells, y * CHANNELS + PRECISION), x)
            mismatch = 8.0 ** peek(row(cells, y * CHANNELS + MISMATCH), x)  # the square of the change's energy
            weight = 1 / (1 + mismatch / 6 + step * step * precision) ** 2
            # Half-way between the two frames, so that the noise of neither biases the slope.
            level = peek(row(means, y), x) - step / 2 - origin
            count, shares = count + 1, shares + peek(row(maps, y * MAPS + SHARE), x)
            variances += peek(row(maps, y * MAPS + NEW_VARIANCE), x)
            weights, levels, squares = weights + weight, levels + weight * level, squares + weight * level**2
            steps, products = steps + weight * step, products + weight * step * level
            squares += weight * _SLOPE_DAMPING / precision
            lifted += weight * peek(row(maps, y * MAPS + LIFT), x) / step if step else 0.0
    level, step, left = levels / weights, steps / weights, 1 - lifted / weights
    gain = (products - weights * level * step) / (squares - weights * level**2 + 1e-30)
    return shares / count, variances / count, gain * left, (step - gain * (level + origin)) * left
