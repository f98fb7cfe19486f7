"""Numba decorators for the index kernels, and a fast way to call one."""

from functools import partial
from typing import Any

from numba import njit, typeof

kernel: Any = partial(njit, cache=True, nogil=True, fastmath=True, error_model="numpy", no_cfunc_wrapper=True)
inlined: Any = partial(kernel, inline="always")
# For kernels that allocate nothing. Reference counting of their arrays would take three quarters of their time.
no_alloc_kernel: Any = partial(kernel, _nrt=False)
# For kernels that only other kernels call. Without a Python wrapper, they compile faster.
inner_kernel: Any = partial(no_alloc_kernel, no_cpython_wrapper=True)
# Without fastmath, a row has the same cost at every position in a batch. Pagination relies on that.
exact_kernel: Any = partial(inner_kernel, fastmath=False)


class MonomorphicKernel:
    """Calls a kernel whose argument types never change, skipping numba's type dispatch (1-2 microseconds a call)."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, self.call = dispatcher, self._compile_and_call

    def _compile_and_call(self, *arguments: Any) -> Any:
        self.call = self._dispatcher.compile(tuple(map(typeof, arguments)))
        return self.call(*arguments)
