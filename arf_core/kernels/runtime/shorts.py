"""Vectors of 16-bit integers, whose product is that of fractions: (a · b + 2¹⁴) >> 15.

x86 and ARM both have that as one instruction, on twice as many lanes as floats, and both give the same bits.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils

from arf_core.kernels.runtime.jit import FEATURES, IS_ARM, LANES
from arf_core.kernels.runtime.vectors import FLOAT, INT32, INT64, Index, Int, Pointer, Vec, call, emit

SHORT = ir.IntType(16)
SHORTS = 32 if LANES == 16 else 16 if "avx2" in FEATURES else 8
"""In a vector."""
ONE = 32767
"""The largest fraction."""
_PRODUCTS = (
    {8: "aarch64.neon.sqrdmulh.v8i16"}
    if IS_ARM
    else {8: "x86.ssse3.pmul.hr.sw.128", 16: "x86.avx2.pmul.hr.sw", 32: "x86.avx512.pmul.hr.sw.512"}
)


class Shorts:
    """Sums and differences wrap round. Python integers broadcast."""

    def __init__(self, value: Any) -> None:
        self.ir = value
        self.lanes: int = value.type.count

    @staticmethod
    def of(values: Sequence[int]) -> Shorts:
        return Shorts(ir.VectorType(SHORT, len(values))(list(values)))

    @staticmethod
    def splat(value: Int, lanes: int = SHORTS) -> Shorts:
        one = emit().insert_element(Shorts.of([0]).ir, emit().trunc(value.ir, SHORT), INT32(0))
        return Shorts(one).pick([0] * lanes)

    @staticmethod
    def rounded(value: Vec) -> Shorts:
        """Of floats that fit."""
        bits = emit().bitcast((value + 1.5 * 2**23).ir, ir.VectorType(INT32, value.lanes))  # the last are the integer
        return Shorts(emit().trunc(bits, ir.VectorType(SHORT, value.lanes)))

    def first(self) -> Int:
        return Int(emit().sext(emit().extract_element(self.ir, INT32(0)), INT64))

    def floats(self) -> Vec:
        return Vec(emit().sitofp(self.ir, ir.VectorType(FLOAT, self.lanes)))

    def pick(self, lanes: Iterable[int], other: Shorts | None = None) -> Shorts:
        """The named lanes, where `other`'s are numbered after this vector's."""
        order = list(lanes)
        return Shorts(emit().shuffle_vector(self.ir, (other or self).ir, ir.VectorType(INT32, len(order))(order)))

    def phases(self) -> tuple[Shorts, Shorts]:
        """The even lanes, and the odd."""
        return self.pick(range(0, self.lanes, 2)), self.pick(range(1, self.lanes, 2))

    def interleave(self, odd: Shorts) -> Shorts:
        return self.pick((lane + start for lane in range(self.lanes) for start in (0, self.lanes)), odd)

    def __add__(self, other: Operand) -> Shorts:
        return Shorts(emit().add(self.ir, self._like(other)))

    def __sub__(self, other: Operand) -> Shorts:
        return Shorts(emit().sub(self.ir, self._like(other)))

    def __neg__(self) -> Shorts:
        return Shorts(emit().neg(self.ir))

    def __lshift__(self, bits: int) -> Shorts:
        return Shorts(emit().shl(self.ir, self._like(bits)))

    def __rshift__(self, bits: int) -> Shorts:
        return Shorts(emit().ashr(self.ir, self._like(bits)))

    def __mul__(self, other: Operand) -> Shorts:
        a, b = self, Shorts(self._like(other))
        if self.lanes < min(_PRODUCTS) or not (IS_ARM or "ssse3" in FEATURES):
            wide = ir.VectorType(INT32, self.lanes)
            product = emit().mul(emit().sext(a.ir, wide), emit().sext(b.ir, wide))
            rounded = emit().ashr(emit().add(product, wide([1 << 14] * self.lanes)), wide([15] * self.lanes))
            return Shorts(emit().trunc(rounded, a.ir.type))
        if self.lanes <= SHORTS:
            return Shorts(call(f"llvm.{_PRODUCTS[self.lanes]}", a.ir.type, [a.ir, b.ir]))
        half = self.lanes // 2
        low, high = (a.pick(lanes) * b.pick(lanes) for lanes in (range(half), range(half, self.lanes)))
        return low.pick(range(self.lanes), high)

    def __abs__(self) -> Shorts:
        return Shorts(call(f"llvm.abs.v{self.lanes}i16", self.ir.type, [self.ir, ir.IntType(1)(0)]))

    def times_whole(self, other: Operand) -> Shorts:
        return Shorts(emit().mul(self.ir, self._like(other)))

    def plus(self, other: Operand) -> Shorts:
        """A sum that saturates."""
        return self._with("sadd.sat", other)

    def excess_over(self, other: Operand) -> Shorts:
        """Their difference, or zero. Neither may be negative."""
        return self._with("usub.sat", other)

    def at_most(self, other: Operand) -> Shorts:
        return self._with("smin", other)

    def clip(self, low: Operand, high: Operand) -> Shorts:
        return self._with("smax", low).at_most(high)

    def _with(self, name: str, other: Operand) -> Shorts:
        return Shorts(call(f"llvm.{name}.v{self.lanes}i16", self.ir.type, [self.ir, self._like(other)]))

    def _like(self, other: Operand) -> Any:
        return (other if isinstance(other, Shorts) else Shorts.of([other] * self.lanes)).ir


Operand: TypeAlias = Shorts | int


def sum_of_products(left: Sequence[Shorts], right: Sequence[Shorts]) -> Vec:
    """As whole numbers, over all lanes. It must fit 32 bits."""
    total = None
    for a, b in zip(left, right, strict=True):
        half = ir.VectorType(INT32, a.lanes // 2)
        if a.lanes == 16 and SHORTS >= 16:  # LLVM finds this instruction in the lines below only at times
            pairs = call("llvm.x86.avx2.pmadd.wd", half, [a.ir, b.ir])
        else:
            halves = zip(a.phases(), b.phases(), strict=True)
            pairs = emit().add(*(emit().mul(*(emit().sext(each.ir, half) for each in two)) for two in halves))
        total = emit().add(total, pairs) if total else pairs
    whole = call(f"llvm.vector.reduce.add.v{left[0].lanes // 2}i32", INT32, [total])
    return Vec.of_scalar(emit().sitofp(whole, FLOAT))


class ShortPointer:
    """An address of 16-bit integers. A kernel passes it as an integer."""

    def __init__(self, address: Any) -> None:
        self.untyped = Pointer(address, SHORT)

    @staticmethod
    def on_stack(count: int) -> ShortPointer:
        return ShortPointer(Pointer.on_stack(count, SHORT).ir)

    def __add__(self, offset: Index) -> ShortPointer:
        return ShortPointer((self.untyped + offset).ir)

    def load(self, offset: Index = 0, lanes: int = SHORTS) -> Shorts:
        return Shorts(self.untyped.load(offset, lanes).ir)

    def store(self, offset: Index, value: Shorts) -> None:
        self.untyped.store(offset, Vec(value.ir))

    def weight(self, index: Index, lanes: int = SHORTS) -> Shorts:
        """From a table that holds each number twice: 32 bits are broadcast by the load itself, and 16 are not."""
        pair = Pointer(self.untyped.ir, INT32)[index].pick([0] * (lanes // 2))
        return Shorts(emit().bitcast(pair.ir, ir.VectorType(SHORT, lanes)))


class ShortSum:
    """A vector that accumulates across the turns of a `loop`, and stays in a register."""

    def __init__(self, start: Shorts | None = None) -> None:
        self._slot = cgutils.alloca_once_value(emit(), (start or Shorts.of([0] * SHORTS)).ir)

    @property
    def value(self) -> Shorts:
        return Shorts(emit().load(self._slot))

    def add(self, value: Shorts, saturating: bool) -> None:
        emit().store((self.value.plus(value) if saturating else self.value + value).ir, self._slot)
