"""The inner loop of `illumination.survey`, in LLVM's portable integer vectors.

Numba widens integers to 64 bits, which makes the same loop three times slower. Its cache does not
see a change in this file: edit `illumination.py` too, or delete the cache.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CELL_ROWS = 8
"""A cell is this many rows of one column."""
BLOCK = 16
MAX_RUN = 256 * BLOCK
"""The most columns in one call. More could overflow a row's 16-bit sums."""

_INT = ir.IntType(32)
_PREFETCH = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


@_intrinsic
def add_strip(_: Any, pixels: Any, place: Any, outputs: Any, y: Any) -> Any:
    """Survey `BLOCK` columns at a time of one row of cells, and return its brightest pixel.

    `place` is the row of cells, the first column and the number of blocks. `outputs` is the cells'
    minima and maxima, which are written, and the row sums (float64), column sums (uint32) and
    column sums of y·pixel (float32), which are added to. `y` is the first row's y and its step.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        strip, start, n_blocks = cgutils.unpack_tuple(builder, arguments[1])
        arrays = zip(outputs, cgutils.unpack_tuple(builder, arguments[2]), strict=True)
        minima, maxima, row_sums, column_sums, moments = arrays
        picture, bits = (pixels, arguments[0]), pixels.dtype.bitwidth
        narrow, wide, whole = (ir.VectorType(ir.IntType(n), BLOCK) for n in (bits, 2 * bits, 32))
        floats = ir.VectorType(ir.FloatType(), BLOCK)

        def address(array: Any, kind: Any, *index: Any) -> Any:
            view = context.make_array(array[0])(context, builder, array[1])
            first = cgutils.get_item_pointer(context, builder, array[0], view, index)
            return builder.bitcast(first, kind.as_pointer())

        def extreme(order: str, a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_unsigned(order, a, b), a, b)

        def reduce(name: str, vector: Any) -> Any:
            kind = ir.FunctionType(_INT, [whole])
            name = f"llvm.vector.reduce.{name}.v{BLOCK}i32"
            function = cgutils.get_or_insert_function(builder.module, kind, name)
            return builder.call(function, [builder.zext(vector, whole)])

        def spread(number: Any) -> Any:
            vector = builder.insert_element(floats(ir.Undefined), number, _INT(0))
            return builder.shuffle_vector(vector, vector, whole(None))

        def add_to(pointer: Any, add: Any, value: Any) -> None:
            builder.store(add(builder.load(pointer, align=1), value), pointer, align=1)

        top = builder.mul(strip, strip.type(CELL_ROWS))
        rows = [builder.add(top, top.type(row)) for row in range(CELL_ROWS)]
        by_row = [cgutils.alloca_once(builder, wide, zfill=True) for _ in rows]
        peak = cgutils.alloca_once(builder, narrow, zfill=True)
        first_y, step = map(spread, cgutils.unpack_tuple(builder, arguments[3]))
        fetch = cgutils.get_or_insert_function(builder.module, _PREFETCH, "llvm.prefetch.p0")
        with cgutils.for_range(builder, n_blocks) as loop:
            x = builder.add(start, builder.mul(loop.index, start.type(BLOCK)))
            # Ask memory early for this block's share of the next strip.
            ahead = builder.add(top, top.type(CELL_ROWS)), builder.mul(x, x.type(CELL_ROWS))
            early = address(picture, ir.IntType(8), *ahead)
            for byte in range(0, CELL_ROWS * BLOCK * bits // 8, 64):
                builder.call(fetch, [builder.gep(early, [_INT(byte)]), _INT(0), _INT(2), _INT(1)])
            vectors = [builder.load(address(picture, narrow, row, x), align=1) for row in rows]
            low = high = vectors[0]
            total = weighted = wide(None)
            # From the last row up, the sum of running sums weights each row by its number.
            for vector, row_sum in reversed(list(zip(vectors, by_row, strict=True))):
                low, high = extreme("<", low, vector), extreme(">", high, vector)
                widened = builder.zext(vector, wide)
                weighted, total = builder.add(weighted, total), builder.add(total, widened)
                add_to(row_sum, builder.add, widened)
            builder.store(low, address(minima, narrow, strip, x), align=1)
            builder.store(high, address(maxima, narrow, strip, x), align=1)
            builder.store(extreme(">", builder.load(peak), high), peak)
            total, weighted = builder.zext(total, whole), builder.zext(weighted, whole)
            add_to(address(column_sums, whole, x), builder.add, total)
            moment = builder.fadd(
                builder.fmul(builder.sitofp(total, floats), first_y),
                builder.fmul(builder.sitofp(weighted, floats), step),
            )
            add_to(address(moments, floats, x), builder.fadd, moment)
        for row, row_sum in zip(rows, by_row, strict=True):
            value = builder.uitofp(reduce("add", builder.load(row_sum)), ir.DoubleType())
            add_to(address(row_sums, ir.DoubleType(), row), builder.fadd, value)
        return reduce("umax", builder.load(peak))

    return types.int32(pixels, types.UniTuple(types.intp, 3), outputs, y), generate
