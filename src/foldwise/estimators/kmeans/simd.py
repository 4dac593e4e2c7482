"""Sixteen float32 lanes as a Numba type. LLVM maps them to whatever vector unit the CPU has."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


lanes = Lanes()


def _emits(signature: Any, emit: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    return signature, lambda context, builder, _, arguments: emit(builder, *arguments)


def _broadcast(builder: Any, scalar: Any, vector_type: Any) -> Any:
    first = builder.insert_element(vector_type(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _declared(builder: Any, kind: Any, name: str) -> Any:
    return builder.module.globals.get(name) or ir.Function(builder.module, kind, name)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Sixteen 32-bit values of a contiguous array, from a flat offset. Bounds are not checked."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4, typ=_FLOATS)

    return lanes(array, types.int64), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.int64, lanes), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading a cache line. An offset past the array's end does no harm."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = _declared(builder, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(2), word(1)])

    return types.void(array, types.int64), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    return _emits(lanes(types.float32), lambda builder, scalar: _broadcast(builder, scalar, _FLOATS))


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = _declared(builder, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(function, operands)

    return _emits(lanes(lanes, lanes, lanes), emit)


@intrinsic
def lesser(_: Any, a: Any, b: Any) -> Any:
    return _emits(lanes(lanes, lanes), lambda ops, x, y: ops.select(ops.fcmp_ordered("<", x, y), x, y))


@intrinsic
def greater(_: Any, a: Any, b: Any) -> Any:
    return _emits(lanes(lanes, lanes), lambda ops, x, y: ops.select(ops.fcmp_ordered(">", x, y), x, y))


@intrinsic
def tagged(_: Any, value: Any, mask: Any, tag: Any) -> Any:
    """Replace each lane's `mask` bits by `tag`, so that a minimum also tells where it came from."""

    def emit(builder: Any, value: Any, mask: Any, tag: Any) -> Any:
        kept = builder.and_(
            builder.bitcast(value, _INTEGERS), _broadcast(builder, builder.not_(mask), _INTEGERS)
        )
        return builder.bitcast(builder.or_(kept, _broadcast(builder, tag, _INTEGERS)), _FLOATS)

    return _emits(lanes(lanes, types.int32, types.int32), emit)


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


@intrinsic
def tag_differs(_: Any, value: Any, mask: Any, tags: Any) -> Any:
    """A bit for each lane whose tag is not the int32 in the same lane of `tags`."""

    def emit(builder: Any, value: Any, mask: Any, tags: Any) -> Any:
        own = builder.and_(builder.bitcast(value, _INTEGERS), _broadcast(builder, mask, _INTEGERS))
        return _bits(builder, builder.icmp_signed("!=", own, builder.bitcast(tags, _INTEGERS)))

    return _emits(types.uint64(lanes, types.int32, lanes), emit)


@intrinsic
def gap_below(_: Any, low: Any, high: Any, gap: Any) -> Any:
    """A bit for each lane where `high - low < gap`."""
    return _emits(
        types.uint64(lanes, lanes, lanes),
        lambda ops, low, high, gap: _bits(ops, ops.fcmp_ordered("<", ops.fsub(high, low), gap)),
    )


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return _emits(types.int64(types.uint64), lambda ops, bits: ops.cttz(bits, ir.IntType(1)(1)))
