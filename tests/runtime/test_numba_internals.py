"""One test for each undocumented part of Numba that `runtime/jit.py` relies on.

The cache directory (`numba.config.CACHE_DIR`) and the compile event are tested in
`tests/runtime/test_jit.py` and `tests/cli/test_process.py`.
"""

from typing import NamedTuple

import numba
import numpy as np
import pytest

from sepset.runtime import jit


class Doubler(NamedTuple):
    offset: int

    def apply(self, value):
        return 2 * value + self.offset


@jit.dispatched_method
def apply(receiver, value):
    return receiver.apply(value)


@jit.subroutine
def count_bits(value):
    return jit.popcount(value)


def compile_uncached(function):
    return numba.njit(function, **jit._JIT_OPTIONS)


def test_disabled_runtime_rejects_allocation():
    """The option `_nrt`."""
    with pytest.raises(Exception, match="NRT"):
        compile_uncached(lambda: np.empty(3))()


def test_dispatch_inlining_and_intrinsic_compile():
    """`instance_class`, `overload(strict=False)`, `forceinline` and `no_cfunc_wrapper`."""
    function = compile_uncached(lambda receiver, value: count_bits(apply(receiver, value)))
    assert function(Doubler(1), 5) == (11).bit_count()
    (llvm_code,) = function.inspect_llvm().values()
    assert "ctpop" in llvm_code
    assert "cfunc." not in llvm_code
    assert not [line for line in llvm_code.splitlines() if "call " in line and "count_bits" in line]


def test_kernel_converts_to_python_function():
    """The attribute `py_func`."""
    function = jit.to_python_function(compile_uncached(lambda value: value + value))
    assert function([1]) == [1, 1]
