"""Fixed-length vectors for kernels, which LLVM lowers to whatever registers the CPU or GPU has.

Operators work lane by lane, and a scalar operand stands for itself in every lane. Lanes keep their
type and wrap on overflow. Floats are never fused or reordered, so every CPU gives the same bits.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from azlite.compiler.bits import lowest_bit
from azlite.compiler.kernels import inline

Vector: TypeAlias = Any
Typed: TypeAlias = tuple[Any, Callable[..., Any]]
"""What numba wants of an intrinsic: its signature, and a function that emits its instructions."""

CACHE_LINE = 64
HUGE_PAGE = 2 << 20


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike, boundary: int = CACHE_LINE) -> np.ndarray:
    """An array that starts on a cache line, so that no vector load straddles two.

    With `HUGE_PAGE` as the boundary numpy asks for such pages, in which scattered reads are quicker.
    """
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + -size % boundary + boundary, np.uint8)
    start = -memory.ctypes.data % boundary
    return memory[start : start + size].view(dtype).reshape(shape)


def lanes_for(count: int) -> int:
    """The length of the shortest vector that holds so many numbers: a power of two, and at least 4."""
    return max(4, 1 << (count - 1).bit_length())


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, lanes: Sequence[int]) -> ir.Value:
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, indices)


def _widest(operands: Sequence[Any]) -> VectorType | None:
    return next((operand for operand in operands if isinstance(operand, VectorType)), None)


def _as_vectors(
    context: Any, builder: ir.IRBuilder, kinds: Sequence[Any], values: Sequence[Any]
) -> list[Any]:
    """The operands, with each scalar cast to the others' lane type and repeated."""
    vector = _widest(kinds)
    assert vector is not None
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if not isinstance(kind, VectorType):
            lane = context.cast(builder, value, kind, vector.dtype)
            single = builder.insert_element(
                ir.VectorType(lane.type, 1)(ir.Undefined), lane, ir.IntType(32)(0)
            )
            value = _shuffle(builder, single, [0] * vector.lanes)
        vectors.append(value)
    return vectors


def _compare(builder: ir.IRBuilder, dtype: Any, relation: str, left: ir.Value, right: ir.Value) -> ir.Value:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(relation, left, right)
    return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(relation, left, right)


def _define(function: Callable[..., Any], emit: Callable[..., ir.Value], gives_mask: bool = False) -> None:
    """Teach kernels a function of two operands, one or both of them vectors."""

    def result_type(left: Any, right: Any) -> VectorType | None:
        vector = _widest([left, right])
        if vector is None or any(
            kind != vector and not isinstance(kind, types.Number) for kind in (left, right)
        ):
            return None
        return VectorType(types.boolean, vector.lanes) if gives_mask else vector

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        vector: Any = _widest(signature.args)
        return emit(builder, vector.dtype, *_as_vectors(context, builder, signature.args, values))

    type_callable(function)(lambda context: result_type)
    for operands in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *operands)(lower)


def _define_arithmetic(name: str, signed: str, unsigned: str, floating: str) -> None:
    def emit(builder: ir.IRBuilder, dtype: Any, left: ir.Value, right: ir.Value) -> ir.Value:
        instruction = floating if isinstance(dtype, types.Float) else signed if dtype.signed else unsigned
        return getattr(builder, instruction)(left, right)

    _define(getattr(operator, f"__{name}__"), emit)
    _define(getattr(operator, f"__i{name}__"), emit)


def _define_comparison(function: Callable[..., Any], relation: str) -> None:
    _define(
        function, lambda builder, dtype, *pair: _compare(builder, dtype, relation, *pair), gives_mask=True
    )


def _define_extreme(function: Callable[..., Any], relation: str) -> None:
    _define(
        function,
        lambda builder, dtype, *pair: builder.select(_compare(builder, dtype, relation, *pair), *pair),
    )


def minimum(left: Vector, right: Vector) -> Vector:
    """The smaller operand in each lane."""
    return np.minimum(left, right)


def maximum(left: Vector, right: Vector) -> Vector:
    """The larger operand in each lane."""
    return np.maximum(left, right)


_define_arithmetic("add", "add", "add", "fadd")
_define_arithmetic("sub", "sub", "sub", "fsub")
_define_arithmetic("mul", "mul", "mul", "fmul")
_define_arithmetic("truediv", "", "", "fdiv")
_define_arithmetic("and", "and_", "and_", "")
_define_arithmetic("or", "or_", "or_", "")
_define_arithmetic("xor", "xor", "xor", "")
_define_arithmetic("lshift", "shl", "shl", "")
_define_arithmetic("rshift", "ashr", "lshr", "")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")
_define_comparison(operator.gt, ">")
_define_extreme(minimum, "<")
_define_extreme(maximum, ">")
type_callable(operator.invert)(lambda context: lambda operand: _widest([operand]))
lower_builtin(operator.invert, VectorType)(
    lambda context, builder, signature, values: builder.not_(values[0])
)


def _address(
    context: Any, builder: ir.IRBuilder, kind: Any, array: Any, start: Any, vector: VectorType
) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in start, builder.add(start, start.type(vector.lanes - 1)):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [start]), context.get_value_type(vector).as_pointer())


def _loading(array: Any, lanes: Any, alignment: int) -> Typed:
    vector = VectorType(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load(_address(context, builder, array, values[0], values[1], vector), align=alignment)

    return vector(array, types.intp, lanes), emit


def _storing(array: Any, vector: Any, alignment: int) -> Typed | None:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], vector)
        builder.store(values[2], address, align=alignment)

    return (types.void(array, types.intp, vector), emit) if array.dtype == vector.dtype else None


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, lanes: Any) -> Typed:
    """A constant number of `lanes` from a contiguous array, counting `start` as if it were flat."""
    return _loading(array, lanes, array.dtype.bitwidth // 8)


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Typed | None:
    """The opposite of `load`."""
    return _storing(array, vector, array.dtype.bitwidth // 8)


@intrinsic
def size_of(_: Any, fixed: Any) -> Typed:
    """The lanes of a vector, or the numbers in a record's field, as a constant."""
    size = fixed.lanes if isinstance(fixed, VectorType) else fixed.nitems
    return types.literal(size)(fixed), lambda context, *_: context.get_constant(types.intp, size)


@intrinsic(prefer_literal=True)
def from_words(_: Any, words: Any, dtype: Any, start: Any, lanes: Any) -> Typed:
    """Constant lanes of the numbers that are packed in a tuple of 64-bit words. Beyond its end they are 0."""
    result = VectorType(dtype.instance_type, lanes.literal_value)
    first, count = (number.literal_value * result.dtype.bitwidth // 64 for number in (start, lanes))

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        packed = ir.VectorType(ir.IntType(64), count)(None)
        for lane, word in enumerate(cgutils.unpack_tuple(builder, values[0])[first : first + count]):
            packed = builder.insert_element(packed, word, ir.IntType(32)(lane))
        return _same_bits(context, builder, signature, [packed])

    return result(words, dtype, start, lanes), emit


@intrinsic(prefer_literal=True)
def first_lanes(_: Any, vector: Any, lanes: Any) -> Typed:
    result = VectorType(vector.dtype, lanes.literal_value)
    return result(vector, lanes), lambda _, builder, __, values: _shuffle(
        builder, values[0], range(result.lanes)
    )


@intrinsic(prefer_literal=True)
def load_aligned(_: Any, array: Any, start: Any, lanes: Any) -> Typed:
    """`load` from a multiple of 16 bytes. Only then can a GPU fetch several lanes at once."""
    return _loading(array, lanes, 16)


@intrinsic
def store_aligned(_: Any, array: Any, start: Any, vector: Any) -> Typed | None:
    return _storing(array, vector, 16)


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any, dtype: Any) -> Typed:
    vector = VectorType(dtype.instance_type, lanes.literal_value)
    return vector(lanes, dtype), lambda context, builder, signature, values: context.get_constant_null(vector)


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Typed:
    """Each lane cast to another type, as `astype` does."""
    source, target = vector.dtype, dtype.instance_type
    result = VectorType(target, vector.lanes)
    if isinstance(source, types.Float) or isinstance(target, types.Float):
        instruction = "fptosi" if isinstance(source, types.Float) else "sitofp"
    else:
        instruction = "trunc" if target.bitwidth < source.bitwidth else "sext" if source.signed else "zext"

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return getattr(builder, instruction)(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


def _same_bits(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


@intrinsic
def view(_: Any, vector: Any, dtype: Any) -> Typed:
    """The same bytes as lanes of another type, the lowest byte first."""
    lanes = vector.lanes * vector.dtype.bitwidth // dtype.instance_type.bitwidth
    return VectorType(dtype.instance_type, lanes)(vector, dtype), _same_bits


@intrinsic(prefer_literal=True)
def from_bits(_: Any, word: Any, lanes: Any) -> Typed:
    """The lowest bits of an integer as a mask of so many lanes."""
    mask = VectorType(types.boolean, lanes.literal_value)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return _same_bits(context, builder, signature, [builder.trunc(values[0], ir.IntType(mask.lanes))])

    return mask(types.int64, lanes), emit


@intrinsic
def to_bits(_: Any, mask: Any) -> Typed:
    """A mask of up to 64 lanes as the bits of an integer."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Typed:
    """`chosen` in the lanes of `mask`, else `otherwise`. One of the two may be a scalar."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.select(values[0], *_as_vectors(context, builder, signature.args[1:], values[1:]))

    result: Any = _widest([chosen, otherwise])
    return result(mask, chosen, otherwise), emit


def _each_lane(name: str, vector: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        kind = values[0].type
        overload = f"llvm.{name}.v{vector.lanes}{kind.element.intrinsic_name}"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), overload)
        return builder.call(function, values)

    return vector(vector), emit


@intrinsic
def count_lane_bits(_: Any, vector: Any) -> Typed:
    return _each_lane("ctpop", vector)


@intrinsic
def sqrt(_: Any, vector: Any) -> Typed:
    return _each_lane("sqrt", vector)


@intrinsic(prefer_literal=True)
def multiply_pairs(_: Any, inputs: Any, weights: Any, start: Any, pairs: Any) -> Typed:
    """The 32-bit dot products of so many pairs of 16-bit `weights` with the pairs of `inputs`, which repeat.

    On x86 it is one step.
    """
    lanes = 2 * pairs.literal_value

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        address = _address(context, builder, weights, values[1], values[2], VectorType(weights.dtype, lanes))
        factors = builder.load(address, align=2)
        wide, given = ir.VectorType(ir.IntType(32), lanes), inputs.lanes // 2
        repeated = _shuffle(
            builder,
            builder.bitcast(values[0], ir.VectorType(wide.element, given)),
            [pair % given for pair in range(lanes // 2)],
        )
        repeated = builder.bitcast(repeated, factors.type)
        products = builder.mul(builder.sext(repeated, wide), builder.sext(factors, wide))
        return _add_neighbours(builder, products)

    return VectorType(types.int32, lanes // 2)(inputs, weights, types.intp, pairs), emit


def _add_neighbours(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    return builder.add(*(_shuffle(builder, vector, range(first, vector.type.count, 2)) for first in (0, 1)))


@intrinsic(prefer_literal=True)
def sum_groups(_: Any, vector: Any, groups: Any) -> Typed:
    """The sums of so many equal groups of neighbouring integer lanes. Both counts are powers of two."""
    result = VectorType(vector.dtype, groups.literal_value)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        sums = values[0]
        while sums.type.count > result.lanes:
            sums = _add_neighbours(builder, sums)
        return sums

    return result(vector, groups), emit


def _reduction(combine: Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value], vector: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        folded, half = values[0], vector.lanes // 2
        while half:
            low, high = (_shuffle(builder, folded, range(first, first + half)) for first in (0, half))
            folded, half = combine(builder, low, high), half // 2
        return builder.extract_element(folded, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Typed:
    """The sum of a float vector's lanes, whose number is a power of two."""
    return _reduction(lambda builder, low, high: builder.fadd(low, high), vector)


@intrinsic
def largest(_: Any, vector: Any) -> Typed:
    """The largest of a float vector's lanes, whose number is a power of two."""
    return _reduction(lambda builder, *pair: builder.select(builder.fcmp_ordered(">", *pair), *pair), vector)


@inline
def argmax(vector: Vector) -> int:
    """The first lane that holds the largest float."""
    return lowest_bit(to_bits(~(largest(vector) > vector)))


_LOG2_E = math.log2(math.e)
_LN_2 = math.log(2)


@inline
def exp(vector: Vector) -> Vector:
    """e to the power of float32 lanes, to 5 digits. Unlike libm's, it is the same everywhere."""
    twos = minimum(maximum(vector * _LOG2_E, -100), 100)
    biased = convert(twos + 127.5, np.int32)
    rest = (twos - convert(biased - 127, np.float32)) * _LN_2
    square = rest * rest
    series = (1 + rest) + square * ((1 / 2 + rest * (1 / 6)) + square * (1 / 24 + rest * (1 / 120)))
    return series * view(biased << 23, np.float32)


@inline
def softmax(logits: Vector, lanes: int) -> Vector:
    """A softmax over the float32 lanes whose bit is set in `lanes`. Each of them gets above 0."""
    included = from_bits(lanes, size_of(logits))
    weights = where(included, exp(logits - largest(where(included, logits, -math.inf))), 0)
    return weights / total(weights)
