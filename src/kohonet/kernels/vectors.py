"""Explicit vector instructions for Numba: a value of LANES float32 numbers, or of half as many float64.

LLVM splits such a value over whatever registers the processor has, so the same code serves AVX-512, AVX2 and NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
_AVX512 = "+avx512f" in _FEATURES

# Six running totals of this width fill 24 of AVX-512's or NEON's 32 registers, and 12 of AVX2's 16.
LANES = 64 if _AVX512 else 16
STRIP_ROWS, STRIP_COLUMNS = 16 if _AVX512 else 8, 4  # the pieces in which rows are transposed

_FLOAT, _INT32, _INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)


class LanesType(types.Type):
    """Numba's name for a vector of float32 or float64."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, LANES * 32 // dtype.bitwidth
        super().__init__(f"{dtype}x{self.count}")


lanes = LanesType(types.float32)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        number = manager.lookup(numba_type.dtype).get_value_type()
        super().__init__(manager, numba_type, ir.VectorType(number, numba_type.count))


def _operator(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if a == b and isinstance(a, LanesType) else None)
    lower_builtin(symbol, LanesType, LanesType)(lambda _, builder, __, args: getattr(builder, instruction)(*args))


_operator(operator.add, "fadd")
_operator(operator.sub, "fsub")
_operator(operator.mul, "fmul")
_operator(operator.truediv, "fdiv")


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), args)


def _shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT32, len(picks)), picks))


def _repeat(builder: Any, value: Any, width: int) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(value.type, width), None), value, _INT32(0))
    return _shuffle(builder, one, one, [0] * width)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), to.as_pointer())


def _row_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector = context.get_value_type(LanesType(signature.args[0].dtype))
    return _pointer(context, builder, signature.args[0], args[0], builder.mul(args[1], _INT64(vector.count)), vector)


@intrinsic
def natural(_: Any, number: Any) -> Any:
    """An integer that is known not to be negative. As an index, it needs no test for counting from the end."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value = context.cast(builder, args[0], number, types.int64)
        builder.assume(builder.icmp_signed(">=", value, _INT64(0)))
        return value

    return types.int64(number), emit


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """One row of an array whose rows are one vector long."""
    return LanesType(array.dtype)(array, types.int64), lambda *call: call[1].load(_row_pointer(*call), align=4)


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_pointer(context, builder, signature, args), align=4)

    return types.void(array, types.int64, LanesType(array.dtype)), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """The same number in every lane."""
    return lanes(types.float32), lambda _, builder, __, args: _repeat(builder, args[0], LANES)


@intrinsic
def splat_like(_: Any, array: Any, value: Any) -> Any:
    """The same number in every lane, in the array's precision."""
    kind = LanesType(array.dtype)
    return kind(array, array.dtype), lambda _, builder, __, args: _repeat(builder, args[1], kind.count)


def _lanewise(name: str, *vectors: Any) -> Any:
    kind = vectors[0]
    name += f".v{kind.count}f{kind.dtype.bitwidth}"
    return kind(*vectors), lambda _, builder, __, args: _call(builder, name, args[0].type, *args)


@intrinsic
def least(_: Any, a: Any) -> Any:
    """The smallest lane. None may be NaN."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        values = args[0]
        while half := values.type.count // 2:
            low, high = (_shuffle(builder, values, values, list(range(at, at + half))) for at in (0, half))
            values = builder.select(builder.fcmp_ordered("<", low, high), low, high)
        return builder.extract_element(values, _INT32(0))

    return a.dtype(a), emit


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _lanewise("fmuladd", a, b, c)


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return _lanewise("fabs", a)


@intrinsic
def root(_: Any, a: Any) -> Any:
    return _lanewise("sqrt", a)


def _choice(comparison: str, kind: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, args[0], args[1]), args[2], args[3])

    return kind(kind, kind, kind, kind), emit


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a < b, and `otherwise` elsewhere, which includes NaN."""
    return _choice("<", a)


@intrinsic
def if_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _choice("==", a)


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _INT64)


@intrinsic
def not_above(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane, set where a <= b or either is NaN."""
    return types.int64(a, b), lambda _, builder, __, args: _bits(builder, builder.fcmp_unordered("<=", *args))


@intrinsic
def below(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane, set where a < b."""
    return types.int64(a, b), lambda _, builder, __, args: _bits(builder, builder.fcmp_ordered("<", *args))


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching the cache line that holds the array's element at a flat offset."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _pointer(context, builder, signature.args[0], args[0], args[1], ir.IntType(8))
        read, keep_in_level_2, data = _INT32(0), _INT32(2), _INT32(1)
        _call(builder, "prefetch.p0", ir.VoidType(), address, read, keep_in_level_2, data)

    return types.void(array, types.int64), emit


@intrinsic
def transpose_strip(
    _: Any, block: Any, rows: Any, starts: Any, centre: Any, scale: Any, corner: Any, width: Any
) -> Any:
    """block[j, lane] = (rows.flat[starts[lane] + j] - centre[j]) * scale, over one strip.

    `corner` is the first (lane, j). Only `width` columns are read. The arithmetic is done in the rows' precision.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        number = context.get_value_type(rows.dtype)
        piece, target = ir.VectorType(number, STRIP_COLUMNS), ir.VectorType(_FLOAT, STRIP_ROWS)
        lane, column = cgutils.unpack_tuple(builder, args[5])
        steps = ir.Constant(ir.VectorType(_INT64, STRIP_COLUMNS), list(range(STRIP_COLUMNS)))
        inside = builder.icmp_signed("<", steps, _repeat(builder, args[6], STRIP_COLUMNS))

        def pointer(argument: int, offset: Any, to: Any) -> Any:
            return _pointer(context, builder, signature.args[argument], args[argument], offset, to)

        def read(step: int) -> Any:
            start = builder.load(pointer(2, builder.add(lane, _INT64(step)), _INT64))
            name = f"masked.load.v{STRIP_COLUMNS}f{rows.dtype.bitwidth}.p0"
            address = pointer(1, builder.add(start, column), piece)
            return _call(builder, name, piece, address, _INT32(1), inside, piece(None))

        shift = builder.load(pointer(3, column, piece), align=4)
        shift = _shuffle(builder, shift, shift, [i % STRIP_COLUMNS for i in range(STRIP_ROWS)])
        stretch = _repeat(builder, args[4], STRIP_ROWS)
        joined = _join_every_fourth(builder, [read(step) for step in range(STRIP_ROWS)])
        joined = [builder.fptrunc(builder.fmul(builder.fsub(values, shift), stretch), target) for values in joined]
        for step, values in enumerate(_transpose_fours(builder, joined)):
            offset = builder.add(builder.mul(builder.add(column, _INT64(step)), _INT64(LANES)), lane)
            builder.store(values, pointer(0, offset, target), align=4)

    return types.void(block, rows, starts, centre, rows.dtype, corner, types.int64), emit


def _join_every_fourth(builder: Any, pieces: list[Any]) -> list[Any]:
    """Four vectors from the rows' pieces. This costs next to nothing, and leaves only shuffles within fours."""
    while len(pieces) > 4:
        both = list(range(2 * pieces[0].type.count))
        pieces = [_shuffle(builder, pieces[i], pieces[i + 4], both) for i in range(len(pieces)) if i % 8 < 4]
    return pieces


def _transpose_fours(builder: Any, vectors: list[Any]) -> list[Any]:
    """Interleaving the two halves of a 4 x 4 square, twice over, transposes it. Here the squares lie side by side."""
    zips = [[i - i % 4 + half + i % 4 // 2 + i % 2 * STRIP_ROWS for i in range(STRIP_ROWS)] for half in (0, 2)]
    for _ in range(2):
        vectors = [_shuffle(builder, vectors[i], vectors[i + 2], picks) for i in range(2) for picks in zips]
    return vectors
