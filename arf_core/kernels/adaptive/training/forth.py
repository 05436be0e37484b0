"""From a unit's inputs to its results."""

from arf_core.kernels.adaptive.table import HINTS, MOST_ENERGY, SOURCES
from arf_core.kernels.adaptive.training.rows import MOST_HIDDEN, TAPS, TARGETS, Rows, grids, mixed, unmixed
from arf_core.kernels.runtime.batches import Grid
from arf_core.kernels.runtime.jit import kernel
from arf_core.kernels.runtime.vectors import Int, Pointer, clamp, generated, llvm_call, loop


def _sense(rows: Rows, own: dict[str, Grid], y: Int) -> None:
    sizes, cells, features = rows.sizes, rows.sizes.cells, own["features"].part(y)
    for source, first, size in rows.sources():
        rows.gather(own["paired"], own["planes"].part(source), TAPS, y)
        for parity in loop(2):
            bank, responses = own["analysis"].part(parity).after(first), own["responses"].part(y, parity).after(first)
            for n, x, total in unmixed(bank, own["paired"].part(parity), size, sizes.pairs, cells):
                responses[n, x] = total
        for x in loop(cells):
            inverse = 1 / own["maps"][rows.block(source, y, x)]
            for n in loop(first + size, 1, first):
                even, odd = (llvm_call("fabs", own["responses"][y, parity, n, x]) for parity in range(2))
                energy = clamp((even + odd) * own["scales"][n] * inverse, 0, MOST_ENERGY)
                features[n, x] = clamp(energy - own["floors"][n], 0, MOST_ENERGY)
    for x in loop(cells):
        for hint in range(HINTS):
            features[sizes.count + hint, x] = own["maps"][rows.block(SOURCES + hint, y, x)]
    for group, x, total in mixed(own["pooling"], features, sizes.count + HINTS, sizes.groups, cells):
        own["pooled"][y, group, x] = total + own["carry"][rows.carry(group, y, x)]


def _respond(rows: Rows, own: dict[str, Grid], y: Int) -> None:
    sizes, cells, hidden = rows.sizes, rows.sizes.cells, own["hidden"].part(y)
    for group in loop(sizes.groups):
        for x in loop(cells):
            terms = [own["blur"][tap] * own["pooled"][place] for tap, place in rows.around(group, y, x)]
            hidden[group, x] = clamp(sum(terms, own["bias"][group]), 0, MOST_HIDDEN)
    for n, x, total in mixed(own["output"], hidden, sizes.groups, sizes.outputs, cells):
        own["outputs"][y, n, x] = total + own["output_bias"][n]
    for _ in loop(sizes.is_stage):
        for n, x, total in mixed(own["gating"], hidden, sizes.groups, sizes.count, cells):
            gain = own["resting_gain"][n] - own["self_gating"][n] * own["features"][y, n, x] - total
            own["gains"][y, n, x] = clamp(gain, 0, 1)
        rows.take(own, y)
        for parity in loop(2):
            bank, taken = own["synthesis"].part(parity), own["taken"].part(parity)
            for pair, x, total in mixed(bank, taken, sizes.count, sizes.pairs, cells):
                own["paired"][parity, pair, x] = total
        rows.scatter(own["paired"], own["removed"], TARGETS, y)


@generated
def _forth(numbers: Pointer, tables: Pointer, buffers: Pointer) -> None:
    rows = Rows(numbers, tables)
    own = grids(buffers, rows.sizes)
    for step in (_sense, _respond):
        for y in loop(rows.sizes.cells):
            step(rows, own, y)


@kernel
def forth(sizes: int, tables: int, buffers: int) -> None:
    """Fill the outputs and the KEPT, and add to what is removed. The arguments are addresses of lists of int64."""
    _forth(sizes, tables, buffers)
