"""One row at a time: converting samples, filling borders, halving and enlarging."""

from collections.abc import Iterator

from llvmlite import ir

from arf_core.kernels.jit import LANES, subroutine
from arf_core.kernels.planes import SAMPLE_TYPES, Plane, limit, mirror, row
from arf_core.kernels.vectors import (
    FLOAT,
    INT32,
    Int,
    Pointer,
    Vec,
    blocks,
    cases,
    clamp,
    emit,
    generated,
    lerp,
    llvm_call,
    loop,
)


def _each_sample_type(samples: Pointer, sample_type: Int) -> Iterator[tuple[str, Pointer]]:
    for number in cases(sample_type, range(len(SAMPLE_TYPES))):
        dtype = SAMPLE_TYPES[number]
        yield dtype.kind, Pointer(samples.ir, FLOAT if dtype.kind == "f" else ir.IntType(8 * dtype.itemsize))


@generated
def _to_floats(target: Pointer, source: Pointer, count: Int, sample_type: Int) -> None:
    for kind, samples in _each_sample_type(source, sample_type):
        for x, lanes in blocks(count, LANES, 1):
            value = samples.load(x, lanes)
            if kind != "f":
                convert = emit().uitofp if kind == "u" else emit().sitofp
                value = Vec(convert(value.ir, ir.VectorType(FLOAT, lanes)))
            target.store(x, value)


@generated
def _from_floats(target: Pointer, source: Pointer, count: Int, sample_type: Int, low: Vec, high: Vec) -> None:
    for kind, samples in _each_sample_type(target, sample_type):
        for x, lanes in blocks(count, LANES, 1):
            value = source.load(x, lanes)
            if kind != "f":
                whole = emit().fptosi(llvm_call("rint", clamp(value, low, high)).ir, ir.VectorType(INT32, lanes))
                value = Vec(emit().trunc(whole, ir.VectorType(samples.element, lanes)))
            samples.store(x, value)


@subroutine
def read_row(target: int, plane: Plane, y: int, start: int, count: int) -> None:
    """Exactly `count` samples of any type, as floats."""
    size = (4, 1, 2, 2)[plane.sample_type]
    _to_floats(target, row(plane, y) + start * size, count, plane.sample_type)


@subroutine
def write_row(plane: Plane, y: int, source: int, low: float, high: float) -> None:
    """Exactly one row of any type. Integers are rounded and clipped; floats are neither."""
    _from_floats(row(plane, y), source, plane.width, plane.sample_type, low, high)


@generated
def peek(address: Pointer, x: Int) -> Vec:
    return address[x]


@generated
def poke(address: Pointer, x: Int, value: Vec) -> None:
    address.store(x, value)


@generated
def fill_row(target: Pointer, count: Int, value: Vec) -> None:
    for x in loop(count, LANES):
        target.store(x, value.pick([0] * LANES))


@subroutine
def mirror_ends(address: int, width: int, before: int, after: int) -> None:
    for x in range(-before, 0):
        poke(address, x, peek(address, mirror(x, width)))
    for x in range(width, width + after):
        poke(address, x, peek(address, mirror(x, width)))


@generated
def repeat_ends(address: Pointer, width: Int) -> None:
    """Continue a row by 16 copies of each end."""
    address.store(-16, address[0].pick([0] * 16))
    address.store(width, address[width - 1].pick([0] * 16))


def sum_pairs(wide: Vec) -> Vec:
    return wide.pick(range(0, wide.lanes, 2)) + wide.pick(range(1, wide.lanes, 2))


@generated
def _halve(target: Pointer, upper: Pointer, lower: Pointer, count: Int) -> None:
    for x in loop(count, LANES):
        target.store(x, sum_pairs(upper.load(x * 2, 2 * LANES) + lower.load(x * 2, 2 * LANES)) * 0.25)


@subroutine
def shrink_row(full: Plane, y: int, half: Plane, quarter: Plane) -> None:
    """Write those rows of the 2x2 and 4x4 means that row `y` of `full` completes. Either may be absent."""
    if half.address and y % 2 == 1:
        _halve(row(half, y // 2), row(full, y - 1), row(full, y), half.width)
    if quarter.address and y % 4 == 3:
        _halve(row(quarter, y // 4), row(half, y // 2 - 1), row(half, y // 2), quarter.width)


@generated
def _between_rows(target: Pointer, upper: Pointer, lower: Pointer, share: Vec, count: Int, subtract: Int) -> None:
    for subtracts in cases(subtract, (0, 1)):
        for x in loop(count, LANES):
            value = lerp(upper.load(x), lower.load(x), share)
            target.store(x, target.load(x) - value if subtracts else value)


@subroutine
def stretch_rows(target: int, plane: Plane, y: int, factor: int, subtract: bool) -> None:
    """Row `y` of `plane` made `factor` times as tall, bilinearly: stored in `target`, or subtracted from it."""
    upper, rest = divmod(2 * y + 1 - factor, 2 * factor)
    above, below = row(plane, limit(upper, plane.height)), row(plane, limit(upper + 1, plane.height))
    _between_rows(target, above, below, rest / (2 * factor), plane.width, subtract)
    repeat_ends(target, plane.width)


def widen(stretched: Pointer, x: Int, factor: int) -> Vec:
    """The vector at `x` of a row from `stretch_rows`, made `factor` times as wide."""
    places = [divmod(2 * lane + 1 + factor, 2 * factor) for lane in range(LANES)]
    near = stretched.load(x // factor - 1)
    shares = Vec(ir.VectorType(FLOAT, LANES)([rest / (2 * factor) for _, rest in places]))
    return lerp(near.pick(left for left, _ in places), near.pick(left + 1 for left, _ in places), shares)
