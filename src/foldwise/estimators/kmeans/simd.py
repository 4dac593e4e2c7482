"""Sixteen float32 lanes as a Numba type. LLVM maps them to whatever vector unit the CPU has."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument
# Numba keeps these two classes private.
Context: TypeAlias = Any
Signature: TypeAlias = Any
Intrinsic: TypeAlias = tuple[Signature, Callable[..., ir.Value | None]]  # its types, and what emits it

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: object, numba_type: Lanes) -> None:
        super().__init__(manager, numba_type, _FLOATS)


lanes = Lanes()


def _emits(signature: Signature, emit: Callable[..., ir.Value]) -> Intrinsic:
    """An intrinsic whose `emit` needs only the builder and the operands."""
    return signature, lambda context, builder, _, operands: emit(builder, *operands)


def _broadcast(builder: ir.IRBuilder, scalar: ir.Value, vector_type: ir.VectorType) -> ir.Value:
    first = builder.insert_element(vector_type(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _declared(builder: ir.IRBuilder, kind: ir.FunctionType, name: str) -> ir.Function:
    return builder.module.globals.get(name) or ir.Function(builder.module, kind, name)


def _address(
    context: Context, builder: ir.IRBuilder, array_type: types.Array, array: ir.Value, offset: ir.Value
) -> ir.Value:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


@intrinsic
def load(_: object, array: types.Array, offset: types.Integer) -> Intrinsic:
    """Sixteen 32-bit values of a contiguous array, from a flat offset. Bounds are not checked."""

    def emit(context: Context, builder: ir.IRBuilder, _: Signature, operands: Sequence[ir.Value]) -> ir.Value:
        return builder.load(_address(context, builder, array, *operands), align=4, typ=_FLOATS)

    return lanes(array, types.int64), emit


@intrinsic
def store(_: object, array: types.Array, offset: types.Integer, value: Lanes) -> Intrinsic:
    def emit(context: Context, builder: ir.IRBuilder, _: Signature, operands: Sequence[ir.Value]) -> None:
        target, position, vector = operands
        builder.store(vector, _address(context, builder, array, target, position), align=4)

    return types.void(array, types.int64, lanes), emit


@intrinsic
def prefetch(_: object, array: types.Array, offset: types.Integer) -> Intrinsic:
    """Start loading a cache line. An offset past the array's end does no harm."""

    def emit(context: Context, builder: ir.IRBuilder, _: Signature, operands: Sequence[ir.Value]) -> None:
        address = _address(context, builder, array, *operands)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = _declared(builder, kind, "llvm.prefetch.p0")
        for_reading, locality, data_cache = word(0), word(2), word(1)
        builder.call(function, [address, for_reading, locality, data_cache])

    return types.void(array, types.int64), emit


@intrinsic
def splat(_: object, value: types.Number) -> Intrinsic:
    """One number in every lane."""
    return _emits(lanes(types.float32), lambda builder, scalar: _broadcast(builder, scalar, _FLOATS))


@intrinsic
def multiply_add(_: object, a: Lanes, b: Lanes, c: Lanes) -> Intrinsic:
    def emit(builder: ir.IRBuilder, *operands: ir.Value) -> ir.Value:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = _declared(builder, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(function, operands)

    return _emits(lanes(lanes, lanes, lanes), emit)


def _picks(comparison: str) -> Intrinsic:
    """An intrinsic that gives, lane by lane, `a` where it compares so with `b`, and else `b`."""

    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)

    return _emits(lanes(lanes, lanes), emit)


@intrinsic
def lesser(_: object, a: Lanes, b: Lanes) -> Intrinsic:
    return _picks("<")


@intrinsic
def greater(_: object, a: Lanes, b: Lanes) -> Intrinsic:
    return _picks(">")


@intrinsic
def tagged(_: object, value: Lanes, mask: types.Integer, tag: types.Integer) -> Intrinsic:
    """Replace each lane's `mask` bits by `tag`, so that a minimum also tells where it came from."""

    def emit(builder: ir.IRBuilder, value: ir.Value, mask: ir.Value, tag: ir.Value) -> ir.Value:
        bits = builder.bitcast(value, _INTEGERS)
        kept = builder.and_(bits, _broadcast(builder, builder.not_(mask), _INTEGERS))
        return builder.bitcast(builder.or_(kept, _broadcast(builder, tag, _INTEGERS)), _FLOATS)

    return _emits(lanes(lanes, types.int32, types.int32), emit)


def _bits(builder: ir.IRBuilder, flags: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


@intrinsic
def tag_differs(_: object, value: Lanes, mask: types.Integer, tags: Lanes) -> Intrinsic:
    """A bit for each lane whose tag is not the int32 in the same lane of `tags`."""

    def emit(builder: ir.IRBuilder, value: ir.Value, mask: ir.Value, tags: ir.Value) -> ir.Value:
        own = builder.and_(builder.bitcast(value, _INTEGERS), _broadcast(builder, mask, _INTEGERS))
        return _bits(builder, builder.icmp_signed("!=", own, builder.bitcast(tags, _INTEGERS)))

    return _emits(types.uint64(lanes, types.int32, lanes), emit)


@intrinsic
def gap_below(_: object, low: Lanes, high: Lanes, gap: Lanes) -> Intrinsic:
    """A bit for each lane where `high - low < gap`."""

    def emit(builder: ir.IRBuilder, low: ir.Value, high: ir.Value, gap: ir.Value) -> ir.Value:
        return _bits(builder, builder.fcmp_ordered("<", builder.fsub(high, low), gap))

    return _emits(types.uint64(lanes, lanes, lanes), emit)


@intrinsic
def lowest_bit(_: object, bits: types.Integer) -> Intrinsic:
    """The position of the lowest bit that is set. There must be one."""
    never_zero = ir.IntType(1)(1)
    return _emits(types.int64(types.uint64), lambda builder, bits: builder.cttz(bits, never_zero))
