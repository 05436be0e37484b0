"""Explicit SIMD for Numba, which does not vectorise convolutions by itself.

A function marked `@generated` runs once, while its caller is compiled. Arithmetic on its arguments emits LLVM
instructions, so its Python loops unroll and its lists become registers; only `loop` makes a loop in machine code.
One body therefore serves every lane count.
"""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin

from arf_core.kernels.runtime.jit import LANES

FLOAT, INT32, INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_builders: list[Any] = []  # guarded by Numba's compiler lock


def emit() -> Any:
    """The instruction builder of the function that is being generated."""
    return _builders[-1]


class Int:
    """A 64-bit integer that is known only at run time.

    A constant part is kept apart, so that addresses which differ only in it share one register.
    """

    def __init__(self, value: Any, constant: int = 0) -> None:
        if isinstance(value, Int):
            value, constant = value.varying, value.constant + constant
        elif isinstance(value, int):
            value, constant = None, value + constant
        self.varying: Any = value
        self.constant: int = constant

    @property
    def ir(self) -> Any:
        if self.varying is None:
            return INT64(self.constant)
        return emit().add(self.varying, INT64(self.constant)) if self.constant else self.varying

    def __add__(self, other: Index) -> Int:
        other = Int(other)
        both = self.varying and other.varying and emit().add(self.varying, other.varying)
        return Int(both or self.varying or other.varying, self.constant + other.constant)

    def __sub__(self, other: Index) -> Int:
        return self + Int(other) * -1

    def __mul__(self, other: Index) -> Int:
        if isinstance(other, Int):
            return Int(emit().mul(self.ir, other.ir))
        return Int(self.varying and emit().mul(self.varying, INT64(other)), self.constant * other)

    def __floordiv__(self, other: int) -> Int:
        """Of a number that is not negative."""
        return Int(emit().udiv(self.ir, INT64(other)))

    def __mod__(self, other: int) -> Int:
        """Of a number that is not negative."""
        return Int(emit().urem(self.ir, INT64(other)))


Index: TypeAlias = Int | int


class Vec:
    """A vector of float32. Python numbers and one-lane vectors broadcast."""

    def __init__(self, value: Any) -> None:
        self.ir = value
        self.lanes: int = value.type.count

    @staticmethod
    def full(value: float, lanes: int = LANES) -> Vec:
        return Vec(ir.VectorType(FLOAT, lanes)([float(value)] * lanes))

    @staticmethod
    def of_scalar(value: Any) -> Vec:
        return Vec(emit().insert_element(Vec.full(0, 1).ir, value, INT32(0)))

    def scalar(self) -> Any:
        """The first lane."""
        return emit().extract_element(self.ir, INT32(0))

    def pick(self, lanes: Iterable[int], other: Vec | None = None) -> Vec:
        """The named lanes, where `other`'s are numbered after this vector's."""
        order = list(lanes)
        return Vec(emit().shuffle_vector(self.ir, (other or self).ir, ir.VectorType(INT32, len(order))(order)))

    def total(self) -> Vec:
        half = self.lanes // 2
        return (self.pick(range(half)) + self.pick(range(half, self.lanes))).total() if half else self

    def __add__(self, other: Operand) -> Vec:
        return _arithmetic("fadd", self, other)

    def __sub__(self, other: Operand) -> Vec:
        return _arithmetic("fsub", self, other)

    def __rsub__(self, other: Operand) -> Vec:
        return _arithmetic("fsub", other, self)

    def __mul__(self, other: Operand) -> Vec:
        return _arithmetic("fmul", self, other)

    def __truediv__(self, other: Operand) -> Vec:
        return _arithmetic("fdiv", self, other)

    def __rtruediv__(self, other: Operand) -> Vec:
        return _arithmetic("fdiv", other, self)


Operand: TypeAlias = Vec | float


def _broadcast(*operands: Operand) -> list[Any]:
    lanes = max(operand.lanes for operand in operands if isinstance(operand, Vec))
    vectors = (operand if isinstance(operand, Vec) else Vec.full(operand, lanes) for operand in operands)
    return [(vector if vector.lanes == lanes else vector.pick([0] * lanes)).ir for vector in vectors]


def _arithmetic(instruction: str, a: Operand, b: Operand) -> Vec:
    return Vec(getattr(emit(), instruction)(*_broadcast(a, b)))


def call(name: str, result: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return emit().call(cgutils.get_or_insert_function(emit().module, signature, name), arguments)


def llvm_call(name: str, *operands: Operand) -> Vec:
    """One of LLVM's lane-wise float functions, such as `sqrt`."""
    values = _broadcast(*operands)
    kind = values[0].type
    return Vec(call(f"llvm.{name}.v{kind.count}f32", kind, values))


def fma(a: Operand, b: Operand, c: Operand) -> Vec:
    return llvm_call("fmuladd", a, b, c)


def dot(left: Sequence[Operand], right: Sequence[Operand], start: Vec | None = None) -> Vec:
    total = _arithmetic("fmul", left[0], right[0]) if start is None else fma(left[0], right[0], start)
    for a, b in zip(left[1:], right[1:], strict=True):
        total = fma(a, b, total)
    return total


def lerp(a: Vec, b: Vec, share: Operand) -> Vec:
    return fma(b - a, share, a)


def clamp(value: Vec, low: Operand, high: Operand) -> Vec:
    for comparison, bound in ((">", low), ("<", high)):
        a, b = _broadcast(value, bound)
        value = Vec(emit().select(emit().fcmp_ordered(comparison, a, b), a, b))
    return value


class Pointer:
    """An address of samples, float32 unless `element` says otherwise. A kernel passes it as an integer."""

    def __init__(self, address: Any, element: Any = FLOAT) -> None:
        cast = emit().inttoptr if isinstance(address.type, ir.IntType) else emit().bitcast
        self.ir, self.element = cast(address, element.as_pointer()), element

    @staticmethod
    def on_stack(count: int, element: Any = FLOAT) -> Pointer:
        memory = cgutils.alloca_once(emit(), ir.ArrayType(element, count))
        memory.align = 64
        return Pointer(memory, element)

    def __add__(self, offset: Index) -> Pointer:
        offset = Int(offset)
        start = emit().gep(self.ir, [offset.varying]) if offset.varying else self.ir
        return Pointer(emit().gep(start, [INT64(offset.constant)]) if offset.constant else start, self.element)

    def __getitem__(self, offset: Index) -> Vec:
        return self.load(offset, 1)

    def load(self, offset: Index = 0, lanes: int = LANES) -> Vec:
        return Vec(emit().load(self._vector(offset, lanes), align=1))

    def store(self, offset: Index, value: Vec) -> None:
        emit().store(value.ir, self._vector(offset, value.lanes), align=1)

    def prefetch(self, offset: Index, level: int = 2) -> None:
        """Start loading this line into the cache of that level. Any address is allowed."""
        call("llvm.prefetch.p0", ir.VoidType(), [(self + offset).ir, INT32(0), INT32(4 - level), INT32(1)])

    def follow(self, offset: Index) -> Pointer:
        """An entry of the table of addresses that lies here."""
        return Pointer(emit().load((Pointer(self.ir, INT64) + offset).ir))

    def lead(self, offset: Index, address: Int) -> None:
        """Set such an entry."""
        emit().store(address.ir, (Pointer(self.ir, INT64) + offset).ir)

    def _vector(self, offset: Index, lanes: int) -> Any:
        return emit().bitcast((self + offset).ir, ir.VectorType(self.element, lanes).as_pointer())


class Sum:
    """A vector that accumulates across the turns of a `loop`, and stays in a register."""

    def __init__(self, lanes: int = LANES) -> None:
        self._slot = cgutils.alloca_once_value(emit(), Vec.full(0, lanes).ir)

    @property
    def value(self) -> Vec:
        return Vec(emit().load(self._slot))

    def add_product(self, a: Operand, b: Operand) -> None:
        emit().store(fma(a, b, self.value).ir, self._slot)


def loop(stop: Index, step: int = 1, start: Index = 0) -> Iterator[Int]:
    """`for x in loop(n)` emits its body once, inside a run-time loop."""
    with cgutils.for_range_slice(emit(), Int(start).ir, Int(stop).ir, INT64(step)) as (index, _):
        yield Int(index)
        last = emit().block
    # Unrolling these short loops gains nothing, and takes long to compile. LLVM wants a node that names itself first.
    module = emit().module
    node = module.add_metadata([last.name + last.function.name, module.add_metadata(["llvm.loop.unroll.disable"])])
    node.operands = (node, *node.operands[1:])
    last.terminator.set_metadata("llvm.loop", node)


def blocks(count: Int, wide: int, narrow: int) -> Iterator[tuple[Int, int]]:
    """Cover 0..count with (start, size): wide blocks while they fit, then narrow ones."""
    whole = count // wide * wide
    for start in loop(whole, wide):
        yield start, wide
    for start in loop(count, narrow, whole):
        yield start, narrow


def cases(value: Int, choices: Iterable[int]) -> Iterator[int]:
    """`for n in cases(x, (2, 4))` emits its body for each choice, to run only if x is that."""
    for choice in choices:
        with emit().if_then(emit().icmp_signed("==", value.ir, INT64(choice))):
            yield choice


def numba_type(kind: Any) -> Any:
    """Of an int, a float, or a named tuple of those."""
    if kind in (int, float):
        return types.int64 if kind is int else types.float64
    return types.BaseTuple.from_types([numba_type(member) for member in typing.get_type_hints(kind).values()], kind)


def generated(body: Callable[..., Any]) -> Callable[..., Any]:
    """Make `body` callable from kernels, inline.

    Its parameters are annotated Int, Vec (one lane) or a kind of pointer. It returns None, an Int, a one-lane Vec, or a
    tuple of one-lane Vecs.
    """
    hints = typing.get_type_hints(body)
    returned = hints.pop("return")
    crossing = {Vec: types.float32, type(None): types.none}
    count = len(typing.get_args(returned))
    result_type = types.UniTuple(types.float32, count) if count else crossing.get(returned, types.int64)
    signature = result_type(*(crossing.get(hint, types.int64) for hint in hints.values()))

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        _builders.append(builder)
        try:
            wrappers = (Vec.of_scalar if hint is Vec else hint for hint in hints.values())
            result = body(*(wrap(value) for wrap, value in zip(wrappers, values, strict=True)))
        finally:
            _builders.pop()
        if result is None or isinstance(result, Int):
            return result.ir if result else context.get_dummy_value()
        scalars = [builder.extract_element(part.ir, INT32(0)) for part in (result if count else [result])]
        return context.make_tuple(builder, result_type, scalars) if count else scalars[0]

    template = type(body.__name__, (templates.ConcreteTemplate,), {"key": body, "cases": [signature]})
    templates.infer_global(body, types.Function(template))
    lower_builtin(body, *signature.args)(lower)
    return body
