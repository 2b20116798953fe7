"""What kernels ask of the machine besides arithmetic: shared counters, waiting, the clock, the cache."""

import ctypes
import sys
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from azlite.compiler.vectors import Typed

_WORD, _INT = ir.IntType(64), ir.IntType(32)
_ORDER = "seq_cst"
_CLOCK_FILLS_A_POINTER = sys.version_info >= (3, 13)


def _link(name: str, function: Any) -> None:
    """Cached code calls it by this name, wherever it lies in the process that loads the code."""
    binding.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)


_link(
    "azlite_clock",
    ctypes.pythonapi["PyTime_PerfCounterRaw" if _CLOCK_FILLS_A_POINTER else "_PyTime_GetPerfCounter"],
)
if sys.platform == "win32":
    _link("azlite_give_way", ctypes.windll.kernel32.SwitchToThread)
else:
    _link("azlite_give_way", ctypes.CDLL(None).sched_yield)


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _address(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def read_counter(_: Any, counters: Any, index: Any) -> Typed:
    """One of an array of 64-bit counters. What a thread wrote before it changed this one can now be read."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load_atomic(_address(context, builder, signature, values), _ORDER, 8)

    return types.int64(counters, types.intp), emit


def _changing(operation: str, counters: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.atomic_rmw(operation, _address(context, builder, signature, values), values[2], _ORDER)

    return types.int64(counters, types.intp, types.int64), emit


@intrinsic
def add_to_counter(_: Any, counters: Any, index: Any, amount: Any) -> Typed:
    """Returns what it was before. No other thread can come between the two."""
    return _changing("add", counters)


@intrinsic
def set_counter(_: Any, counters: Any, index: Any, value: Any) -> Typed:
    return _changing("xchg", counters)


@intrinsic
def count_on_from(_: Any, counters: Any, index: Any, expected: Any) -> Typed:
    """Add one, unless another thread has moved the counter from `expected`. Returns whether it did."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        address, following = _address(context, builder, signature, values), builder.add(values[2], _WORD(1))
        return builder.extract_value(builder.cmpxchg(address, values[2], following, _ORDER), 1)

    return types.boolean(counters, types.intp, types.int64), emit


@intrinsic
def give_way(_: Any) -> Typed:
    """Let another thread have this core, if any wants it."""
    return types.int32(), lambda context, builder, *_: _call(builder, "azlite_give_way", _INT)


@intrinsic
def nanoseconds(_: Any) -> Typed:
    """What `time.perf_counter_ns` would say."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        if not _CLOCK_FILLS_A_POINTER:
            return _call(builder, "azlite_clock", _WORD)
        time = cgutils.alloca_once(builder, _WORD)
        _call(builder, "azlite_clock", _INT, time)
        return builder.load(time)

    return types.int64(), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Typed:
    """Have an element brought into the cache, without waiting for it."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        to_read, nearest_cache, as_data = _INT(0), _INT(3), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, nearest_cache, as_data)

    return types.void(array, types.intp), emit
