"""Numba decorators with the package's compiler options and on-disk cache.

Kernels do not allocate: the caller passes output and scratch arrays. Numba's reference counting,
which slows both compilation and the inner loops, can therefore be disabled.
"""

import functools
import hashlib
import tempfile
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic, overload, register_jitable
from platformdirs import user_cache_dir

from sepset.runtime.progress import logger

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE_DIRECTORY = Path(__file__).parents[1]

# These fastmath flags let reductions vectorize, but preserve NaN and infinity semantics.
_JIT_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}

int64 = cast(Callable[[Any], int], np.int64)
"""Casts a literal or a narrow integer, to avoid compiling another specialization of a callee."""


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, cache it on disk, and run it without the GIL."""
    configured_directory = numba.config.CACHE_DIR
    cache_directory = _create_cache_directory(configured_directory)
    numba.config.CACHE_DIR = cache_directory or ""
    try:
        is_cached = cache_directory is not None
        return cast(Function, numba.njit(function, cache=is_cached, nogil=True, **_JIT_OPTIONS))
    finally:
        numba.config.CACHE_DIR = configured_directory


@functools.cache
def _create_cache_directory(configured_directory: str) -> str | None:
    """Return the cache directory of this version of the source, or None if it is not writable."""
    cache_root = Path(configured_directory or user_cache_dir("sepset"))
    directory = cache_root / compute_source_digest(_PACKAGE_DIRECTORY)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        return None
    return str(directory)


def subroutine(function: Function) -> Function:
    """Inline `function` into the kernels that call it. Calls from Python are interpreted."""
    return cast(Function, register_jitable(forceinline=True, **_JIT_OPTIONS)(function))


def dispatched_method(function: Function) -> Function:
    """Compile a call of `function` to the same-named method of its first argument, a named tuple.

    Dispatch happens at compile time, so each tuple type gets a separate cached specialization.
    """

    def resolve_method(receiver_type: Any, *arguments: Any) -> Any:
        return getattr(receiver_type.instance_class, function.__name__)

    jit_options = {"forceinline": True, **_JIT_OPTIONS}
    overload(function, jit_options=jit_options, strict=False)(resolve_method)
    return function


def to_python_function(function: Function) -> Function:
    """Return a kernel as plain Python, for arguments that Numba cannot type.

    The kernels that it calls are replaced in the same way.
    """
    return cast(Function, _rebind_callees(function))


@functools.cache
def _rebind_callees(dispatcher: Any) -> Any:
    function = getattr(dispatcher, "py_func", dispatcher)
    namespace = dict(function.__globals__)
    for name in function.__code__.co_names:
        if hasattr(namespace.get(name), "py_func"):
            namespace[name] = _rebind_callees(namespace[name])
    return types.FunctionType(function.__code__, namespace)


def _define_popcount(typing_context: Any, word_type: Any) -> Any:
    """Return the signature and the code generator of LLVM's population count."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(word_type), generate_code


popcount: Callable[[Any], int] = intrinsic(_define_popcount)
"""Counts the set bits of an integer. Callable only from kernels."""


@functools.cache
def compute_source_digest(package_directory: Path) -> str:
    """Hash every source file of the package.

    Numba invalidates a kernel only when its defining file changes. A kernel also inlines callees,
    methods and constants from other files, so the cache directory is named after all of them.
    """
    digest = hashlib.sha256()
    for file in sorted(package_directory.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


class _FirstCompilationLogger(event.Listener):  # type: ignore[misc]
    """Logs one message when the first kernel of this package starts to compile."""

    has_logged = False

    def on_start(self, compile_event: Any) -> None:
        module_name = compile_event.data["dispatcher"].py_func.__module__
        if module_name.startswith("sepset.") and not self.has_logged:
            self.has_logged = True
            if _create_cache_directory(numba.config.CACHE_DIR):
                logger.info("Compiling for this machine. Later runs skip this step.")
            else:
                logger.info(
                    "Compiling for this machine. The cache directory is not writable: to skip this "
                    "step in later runs, set NUMBA_CACHE_DIR to one that is."
                )

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilationLogger())
