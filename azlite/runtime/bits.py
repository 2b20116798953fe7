"""The few bit operations that are single instructions, but have no operator."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from azlite.runtime.kernels import Function

_NEVER_ZERO = ir.IntType(1)(1)


def _instruction(emit: Callable[[ir.IRBuilder, ir.Value], ir.Value]) -> Callable[[Function], Function]:
    """Kernels get the instruction that `emit` writes, and Python the decorated function."""

    def register(function: Function) -> Function:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            return emit(builder, context.cast(builder, arguments[0], signature.args[0], types.int64))

        type_callable(function)(lambda context: lambda word: types.int64)
        lower_builtin(function, types.Integer)(lower)
        return function

    return register


@_instruction(lambda builder, word: builder.ctpop(word))
def count_bits(word: int) -> int:
    """How many bits are set."""
    return int(word).bit_count()


@_instruction(lambda builder, word: builder.cttz(word, _NEVER_ZERO))
def lowest_bit(word: int) -> int:
    """The index of the lowest set bit. There must be one."""
    return int(word & -word).bit_length() - 1


@_instruction(lambda builder, word: builder.sub(word.type(63), builder.ctlz(word, _NEVER_ZERO)))
def highest_bit(word: int) -> int:
    """The index of the highest set bit. There must be one."""
    return int(word).bit_length() - 1


@_instruction(lambda builder, word: builder.bswap(word))
def swap_bytes(word: int) -> int:
    """The eight bytes in the opposite order."""
    return int.from_bytes(int(word).to_bytes(8, "little"), "big")
