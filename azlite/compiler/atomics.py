"""Counters that threads share inside kernels. Whoever sees a count also sees all that was written before it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from azlite.compiler.vectors import Typed


def _place(context: Any, builder: ir.IRBuilder, counters: Any, values: Any) -> ir.Value:
    return builder.gep(context.make_array(counters)(context, builder, values[0]).data, [values[1]])


@intrinsic
def read_counter(_: Any, counters: Any, index: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load_atomic(_place(context, builder, counters, values), "acquire", align=8)

    return types.int64(counters, types.intp), emit


@intrinsic
def add_to_counter(_: Any, counters: Any, index: Any, amount: Any) -> Typed:
    """Returns what it was before."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.atomic_rmw("add", _place(context, builder, counters, values), values[2], "acq_rel")

    return types.int64(counters, types.intp, types.int64), emit


@intrinsic
def count_on_from(_: Any, counters: Any, index: Any, expected: Any) -> Typed:
    """Add one, unless another thread has already moved the counter from `expected`. Returns whether it did."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        place, following = (
            _place(context, builder, counters, values),
            builder.add(values[2], values[2].type(1)),
        )
        return builder.extract_value(builder.cmpxchg(place, values[2], following, "acq_rel", "acquire"), 1)

    return types.boolean(counters, types.intp, types.int64), emit
