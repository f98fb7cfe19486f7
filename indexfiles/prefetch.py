"""A CPU prefetch intrinsic for numba kernels, whose searches read rows scattered over a file."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, voidptr_t
from numba.extending import intrinsic


def _define_prefetch(_context: Any, array: Any, offset: Any) -> tuple:
    """Start loading the cache line `offset` bytes into `array`. An out-of-bounds `offset` is harmless."""

    def emit_ir(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        start = builder.bitcast(context.make_array(array)(context, builder, arguments[0]).data, voidptr_t)
        int32 = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [voidptr_t, int32, int32, int32])
        function = get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [builder.gep(start, [arguments[1]]), int32(0), int32(3), int32(1)])

    return types.void(array, types.int64), emit_ir


prefetch: Any = intrinsic(_define_prefetch)
