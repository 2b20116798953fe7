"""The decorators that turn Python into compiled code."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba
from numba import types
from numba.extending import overload_method, register_jitable

from azlite.runtime.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Without numba's runtime a kernel cannot allocate, and pays for no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    folder, users_folder = cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        return numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def inline(function: Function) -> Function:
    """Compile a function into each kernel that calls it. Called from Python, it stays Python."""
    return register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def methods(cls: Class) -> Class:
    """Let kernels call the public methods of a named tuple.

    This is how a kernel takes behaviour as an argument, such as a source of luck or a guide.
    Passing a compiled function would miss the cache in every new process. A method hides
    every named tuple's field of the same name, so name it with a verb.
    """
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            _register_method(cls, name, method)
    return cls


_methods: dict[str, dict[type, Callable[..., Any]]] = {}


def _register_method(cls: type, name: str, method: Callable[..., Any]) -> None:
    _methods.setdefault(name, {})[cls] = method
    declare_methods(overload_method)


def declare_methods(declare: Callable[..., Any]) -> None:
    """Tell a compiler, through its `overload_method`, of the names that it has not heard yet."""
    for name in _methods:
        _declare_method(declare, name)


@cache
def _declare_method(declare: Callable[..., Any], name: str) -> None:
    def choose(*arguments: Any) -> Callable[..., Any] | None:
        return _methods[name].get(arguments[0].instance_class)

    options = {"forceinline": True, "no_cfunc_wrapper": True, **_OPTIONS}
    choose.__signature__ = inspect.signature(next(iter(_methods[name].values())))  # type: ignore[attr-defined]
    declare(types.BaseNamedTuple, name, strict=False, jit_options=options)(choose)
