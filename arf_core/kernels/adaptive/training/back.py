"""From the gradient by a unit's results to that by its inputs and weights. `by` holds one for each array in `own`."""

from arf_core.kernels.adaptive.table import HINTS, MOST_ENERGY, SOURCES
from arf_core.kernels.adaptive.training.rows import MOST_HIDDEN, TAPS, TARGETS, Rows, grids, mixed, unmixed
from arf_core.kernels.runtime.batches import BATCH, Grid, product, where_less
from arf_core.kernels.runtime.jit import kernel
from arf_core.kernels.runtime.vectors import Int, Pointer, Sum, Vec, generated, llvm_call, loop


def _inside(value: Vec, top: float, slope: Vec) -> Vec:
    """The gradient through a clip to 0..top, which gave `value`."""
    return where_less(Vec.full(0, BATCH), value, where_less(value, Vec.full(top, BATCH), slope))


def _correlate(matrix: Grid, left: Grid, right: Grid, inputs: Int, outputs: Int, cells: Int) -> None:
    for i, j, total in product(lambda row, x: left[row, x], lambda x, column: right[column, x], inputs, cells, outputs):
        matrix[i, j] += total


def _respond_back(rows: Rows, own: dict[str, Grid], by: dict[str, Grid], y: Int) -> None:
    sizes, cells, hidden = rows.sizes, rows.sizes.cells, own["hidden"].part(y)
    _correlate(by["output"], hidden, by["outputs"].part(y), sizes.groups, sizes.outputs, cells)
    for n in loop(sizes.outputs):
        for x in loop(cells):
            by["output_bias"][n] += by["outputs"][y, n, x]
    for group, x, total in unmixed(own["output"], by["outputs"].part(y), sizes.groups, sizes.outputs, cells):
        by["blurred"][group, x] = total
    for _ in loop(sizes.is_stage):
        rows.gather(by["paired"], by["removed"], TARGETS, y)
        rows.take(own, y)
        for parity in loop(2):
            paired, banks = by["paired"].part(parity), (sizes.count, sizes.pairs, cells)
            _correlate(by["synthesis"].part(parity), own["taken"].part(parity), paired, *banks)
            for n, x, total in unmixed(own["synthesis"].part(parity), paired, *banks):
                by["taken"][parity, n, x] = total
        lowering = by["gains"].part(0)  # the gradient by what is taken off the resting gain
        for n in loop(sizes.count):
            by_resting, by_self = Sum(BATCH), Sum(BATCH)
            for x in loop(cells):
                gain, even, odd = own["gains"][y, n, x], by["taken"][0, n, x], by["taken"][1, n, x]
                slope = _inside(gain, 1, even * own["responses"][y, 0, n, x] + odd * own["responses"][y, 1, n, x]) * -1
                by["responses"][y, 0, n, x], by["responses"][y, 1, n, x] = even * gain, odd * gain
                lowering[n, x], by["features"][y, n, x] = slope, slope * own["self_gating"][n]
                by_resting.add_product(slope, -1)
                by_self.add_product(slope, own["features"][y, n, x])
            by["resting_gain"][n] += by_resting.value
            by["self_gating"][n] += by_self.value
        _correlate(by["gating"], hidden, lowering, sizes.groups, sizes.count, cells)
        for group, x, total in unmixed(own["gating"], lowering, sizes.groups, sizes.count, cells):
            by["blurred"][group, x] += total
    for group in loop(sizes.groups):
        by_bias, by_taps = Sum(BATCH), [Sum(BATCH) for _ in range(9)]
        for x in loop(cells):
            slope = _inside(hidden[group, x], MOST_HIDDEN, by["blurred"][group, x])
            by_bias.add_product(slope, 1)
            for by_tap, (tap, place) in zip(by_taps, rows.around(group, y, x), strict=True):
                by_tap.add_product(slope, own["pooled"][place])
                by["pooled"][place] += slope * own["blur"][tap]
        by["bias"][group] += by_bias.value
        for index, by_tap in enumerate(by_taps):
            by["blur"][(group, *divmod(index, 3))] += by_tap.value


def _sense_back(rows: Rows, own: dict[str, Grid], by: dict[str, Grid], y: Int) -> None:
    sizes, cells, pooled = rows.sizes, rows.sizes.cells, by["pooled"].part(y)
    for group in loop(sizes.groups):
        for x in loop(cells):
            by["carry"][rows.carry(group, y, x)] += pooled[group, x]
    _correlate(by["pooling"], own["features"].part(y), pooled, sizes.count + HINTS, sizes.groups, cells)
    for n, x, total in unmixed(own["pooling"], pooled, sizes.count + HINTS, sizes.groups, cells):
        by["features"][y, n, x] += total
    for x in loop(cells):
        for hint in range(HINTS):
            by["maps"][rows.block(SOURCES + hint, y, x)] += by["features"][y, sizes.count + hint, x]
    for source, first, size in rows.sources():
        for x in loop(cells):
            inverse, by_amplitude = 1 / own["maps"][rows.block(source, y, x)], Sum(BATCH)
            for n in loop(first + size, 1, first):
                excess, responses = own["features"][y, n, x], [own["responses"][y, parity, n, x] for parity in range(2)]
                energy, slope = excess + own["floors"][n], _inside(excess, MOST_ENERGY, by["features"][y, n, x])
                by["floors"][n] -= slope
                slope = _inside(energy, MOST_ENERGY - 0.001, slope) * inverse
                by_amplitude.add_product(slope, energy)
                by["scales"][n] += slope * (llvm_call("fabs", responses[0]) + llvm_call("fabs", responses[1]))
                for index, response in enumerate(responses):
                    by["responses"][y, index, n, x] += slope * llvm_call("copysign", own["scales"][n], response)
            by["maps"][rows.block(source, y, x)] -= by_amplitude.value
        rows.gather(own["paired"], own["planes"].part(source), TAPS, y)
        for parity in loop(2):
            by_bank, banks = by["responses"].part(y, parity).after(first), (size, sizes.pairs, cells)
            _correlate(by["analysis"].part(parity).after(first), by_bank, own["paired"].part(parity), *banks)
            for pair, x, total in mixed(own["analysis"].part(parity).after(first), by_bank, *banks):
                by["paired"][parity, pair, x] = total
        rows.scatter(by["paired"], by["planes"].part(source), TAPS, y)


@generated
def _back(numbers: Pointer, tables: Pointer, buffers: Pointer, gradients: Pointer) -> None:
    rows = Rows(numbers, tables)
    own, by = grids(buffers, rows.sizes), grids(gradients, rows.sizes)
    for step in (_respond_back, _sense_back):
        for y in loop(rows.sizes.cells):
            step(rows, own, by, y)


@kernel
def back(sizes: int, tables: int, buffers: int, gradients: int) -> None:
    """From the gradients by the outputs and by what is removed to all others, which must be zero at first."""
    _back(sizes, tables, buffers, gradients)
