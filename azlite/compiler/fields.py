"""Whole fields of records, in kernels. A field's length is a constant, since it is part of its type."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from azlite.compiler.kernels import inline
from azlite.compiler.vectors import Typed, Vector, first_lanes, load, size_of, store


@inline
def load_all(field: np.ndarray) -> Vector:
    """The whole of a record's field."""
    return load(field, 0, size_of(field))


@inline
def store_all(field: np.ndarray, vector: Vector) -> None:
    """Fill a record's field from a vector's first lanes."""
    store(field, 0, first_lanes(vector, size_of(field)))


@inline
def fill(field: np.ndarray, number: float) -> None:
    for index in range(size_of(field)):
        field[index] = number


@intrinsic
def as_tuple(_: Any, field: Any) -> Typed:
    """The numbers in a record's field."""
    result = types.UniTuple(field.dtype, field.nitems)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        data = context.make_array(field)(context, builder, values[0]).data
        return builder.load(builder.bitcast(data, context.get_value_type(result).as_pointer()))

    return result(field), emit


@intrinsic(prefer_literal=True)
def sum_in_pairs(_: Any, field: Any, first: Any) -> Typed:
    """The sum of a record's float field from a constant index on, as ((a + b) + (c + d)) + …"""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        data = context.make_array(field)(context, builder, values[0]).data
        places = range(first.literal_value, field.nitems)
        terms = [builder.load(builder.gep(data, [ir.IntType(64)(place)])) for place in places]
        while len(terms) > 1:
            pairs = (terms[start : start + 2] for start in range(0, len(terms), 2))
            terms = [builder.fadd(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
        return terms[0]

    return field.dtype(field, first), emit
