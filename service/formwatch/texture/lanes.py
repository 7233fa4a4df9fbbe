"""Several numbers side by side, as one value inside a Numba kernel.

LLVM vectorises a loop down columns by itself, but not a transposition, which the transform needs
to lift along rows at the same speed. These are LLVM's portable vectors: one register of AVX-512 or
AVX, or two of SSE or NEON. They do arithmetic with each other and with scalars. Nothing here checks
bounds.

Numba's cache does not see a change in this file: edit `transform.py` too, or delete the cache.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# Numba files its cache under these same features, so each kind of processor gets its own kernels.
_CHOSEN_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES
LANES = 16 if "+avx512f" in _FEATURES.split(",") else 8

_GROUPS = range(0, LANES, 4)
_CACHE_LINE_BYTES = 64
_INT = ir.IntType(32)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic

with_item: Callable[..., Any] = tuple_setitem
"""Copy a tuple with one item replaced. Unlike an array, a tuple can live in registers."""


class Lanes(types.Type):
    """The Numba type of a vector of float32 or of float64."""

    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        vector = ir.VectorType(element, LANES)
        super().__init__(manager, lanes, vector)  # type: ignore[no-untyped-call]


@_intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Read `array[row, column : column + LANES]`. Unsigned integers become float32."""
    is_float = isinstance(array.dtype, types.Float)
    lanes = Lanes(array.dtype if is_float else types.float32)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.load(_address(context, builder, array, *arguments), align=1)
        return vector if is_float else builder.uitofp(vector, context.get_value_type(lanes))

    return lanes(array, types.intp, types.intp), generate


@_intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Write `array[row, column : column + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, array, *arguments[:3]), align=1)

    return types.void(array, types.intp, types.intp, Lanes(array.dtype)), generate


@_intrinsic
def get(_: Any, buffer: Any, index: Any) -> Any:
    """Read a row of a buffer that is `LANES` wide."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_rows(context, builder, buffer, arguments, 1)[0], align=1)

    return Lanes(buffer.dtype)(buffer, types.intp), generate


@_intrinsic
def get_tile(_: Any, buffer: Any, index: Any) -> Any:
    """Read a square of such a buffer, as a tuple."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = _rows(context, builder, buffer, arguments, LANES)
        return cgutils.pack_array(builder, [builder.load(row, align=1) for row in rows])

    return types.UniTuple(Lanes(buffer.dtype), LANES)(buffer, types.intp), generate


@_intrinsic
def put(_: Any, buffer: Any, index: Any, content: Any) -> Any:
    """Write a row of such a buffer, or a tuple of rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = arguments[2]
        vectors = [value] if isinstance(content, Lanes) else cgutils.unpack_tuple(builder, value)
        rows = _rows(context, builder, buffer, arguments, len(vectors))
        for vector, row in zip(vectors, rows, strict=True):
            builder.store(vector, row, align=1)

    return types.void(buffer, types.intp, content), generate


@_intrinsic
def spread(_: Any, scalars: Any) -> Any:
    """Turn a tuple of numbers into a tuple of vectors, each with its number in every lane."""
    lanes = Lanes(scalars.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = cgutils.unpack_tuple(builder, arguments[0])
        vectors = [_as_vector(context, builder, n, scalars.dtype, lanes) for n in numbers]
        return cgutils.pack_array(builder, vectors)

    return types.UniTuple(lanes, len(scalars))(scalars), generate


@_intrinsic
def convert(_: Any, lanes: Any, like: Any) -> Any:
    """Convert a vector to the precision of the number `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        resize = builder.fptrunc if like.bitwidth < lanes.dtype.bitwidth else builder.fpext
        return resize(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(like)(lanes, like), generate


@_intrinsic
def transpose(_: Any, tile: Any) -> Any:
    """Turn a square, as a tuple of rows, into a tuple of columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def mix(first: Any, second: Any, picks: list[int]) -> Any:
            mask = ir.Constant(ir.VectorType(_INT, LANES), picks)
            return builder.shuffle_vector(first, second, mask)

        # Interleave single numbers, then pairs, within each group of four; then swap whole groups.
        rows = cgutils.unpack_tuple(builder, arguments[0])
        for apart, picks in (1, (0, LANES, 1, LANES + 1)), (2, (0, 1, LANES, LANES + 1)):
            rows = [
                mix(rows[i], rows[i + apart], [g + half + p for g in _GROUPS for p in picks])
                for i in range(LANES)
                if not i & apart
                for half in (0, 2)
            ]
        for apart in range(4, LANES // 2 + 1, 4):
            swaps = [LANES + j - apart if j & apart else j for j in range(LANES)]
            rows = [
                mix(rows[i & ~apart], rows[i | apart], [j + (i & apart) for j in swaps])
                for i in range(LANES)
            ]
        return cgutils.pack_array(builder, rows)

    return tile(tile), generate


@_intrinsic
def prefetch(_: Any, array: Any, row: Any, column: Any, count: Any) -> Any:
    """Start bringing a literal `count` of items into the cache. Any place is safe to ask for."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = _address(context, builder, array, *arguments[:3])
        first = builder.bitcast(first, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for byte in range(0, count.literal_value * array.dtype.bitwidth // 8, _CACHE_LINE_BYTES):
            # To read, into the second level, as data.
            builder.call(fetch, [builder.gep(first, [_INT(byte)]), _INT(0), _INT(2), _INT(1)])

    return types.void(array, types.intp, types.intp, count), generate


@_intrinsic
def keep_rolled(_: Any) -> Any:
    """Stop LLVM unrolling or vectorising the enclosing loop, by an opaque empty instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    return types.void(), generate


def at_least(lanes: Any, floor: float) -> Any:
    """Raise each lane to the floor."""
    raise TypeError("only a kernel can call this")


def _address(context: Any, builder: Any, array: Any, value: Any, row: Any, column: Any) -> Any:
    view = context.make_array(array)(context, builder, value)
    first = cgutils.get_item_pointer(context, builder, array, view, [row, column])
    vector = ir.VectorType(context.get_data_type(array.dtype), LANES)
    return builder.bitcast(first, vector.as_pointer())


def _rows(context: Any, builder: Any, buffer: Any, arguments: Any, count: int) -> list[Any]:
    value, index = arguments[:2]
    zero = index.type(0)
    first = builder.gep(_address(context, builder, buffer, value, zero, zero), [index])
    return [builder.gep(first, [index.type(row)]) for row in range(count)]


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
    vector = context.get_value_type(lanes)(ir.Undefined)
    for lane in range(LANES):
        vector = builder.insert_element(vector, number, _INT(lane))
    return vector


def _define(function: Callable[..., Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Let a function of two numbers take a vector, and a vector or a number."""

    def is_defined(left: Any, right: Any) -> bool:
        return isinstance(left, Lanes) and (right == left or isinstance(right, types.Number))

    @type_callable(function)
    def result_type(_: Any) -> Any:
        return lambda left, right: left if is_defined(left, right) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, kind = signature.args
        left, right = arguments
        return instruction(builder, left, _as_vector(context, builder, right, kind, lanes))

    lower_builtin(function, Lanes, Lanes)(generate)
    lower_builtin(function, Lanes, types.Number)(generate)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(at_least, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
