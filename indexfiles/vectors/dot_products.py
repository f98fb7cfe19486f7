"""numba intrinsics for the dot product of 128 unsigned bytes or nibbles with 128 signed bytes.

They use LLVM vector types, which compile to each CPU's own dot-product instructions. numba's loops would widen every
byte first.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, voidptr_t
from numba.extending import intrinsic

SIMD_WIDTH = 128
_INT32 = ir.IntType(32)
_BYTE_VECTOR, _NIBBLE_VECTOR, _INT32_VECTOR = (
    ir.VectorType(ir.IntType(8), SIMD_WIDTH),
    ir.VectorType(ir.IntType(8), 64),
    ir.VectorType(_INT32, SIMD_WIDTH),
)


def _build_dot_intrinsic(code_type: ir.VectorType, unpack: Callable[[Any, Any], Any]) -> Any:
    """Return an intrinsic that loads a `code_type` vector, expands it with `unpack`, and dots it with the weights."""

    def define_intrinsic(_context: Any, codes: Any, offset: Any, weights: Any, weight_offset: Any) -> tuple:
        def emit_ir(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            def load_vector(vector_type: ir.VectorType, array_type: Any, array: Any, start: Any) -> Any:
                data = builder.bitcast(context.make_array(array_type)(context, builder, array).data, voidptr_t)
                return builder.load(builder.bitcast(builder.gep(data, [start]), vector_type.as_pointer()), align=1)

            values = builder.zext(unpack(builder, load_vector(code_type, codes, *arguments[:2])), _INT32_VECTOR)
            factors = builder.sext(load_vector(_BYTE_VECTOR, weights, *arguments[2:]), _INT32_VECTOR)
            signature = ir.FunctionType(_INT32, [_INT32_VECTOR])
            reduce_add = get_or_insert_function(builder.module, signature, f"llvm.vector.reduce.add.v{SIMD_WIDTH}i32")
            return builder.call(reduce_add, [builder.mul(values, factors)])

        return types.int32(codes, types.int64, weights, types.int64), emit_ir

    return intrinsic(define_intrinsic)


def _unpack_nibbles(builder: Any, line: Any) -> Any:
    """Emit IR that expands the 64 bytes of `line` to 128 values: the low nibbles, then the high ones."""
    low = builder.and_(line, _NIBBLE_VECTOR([15] * _NIBBLE_VECTOR.count))
    high = builder.lshr(line, _NIBBLE_VECTOR([4] * _NIBBLE_VECTOR.count))
    return builder.shuffle_vector(low, high, _INT32_VECTOR(list(range(SIMD_WIDTH))))


# Each takes (codes, offset in bytes, weights, offset in bytes).
dot_bytes = _build_dot_intrinsic(_BYTE_VECTOR, lambda _, line: line)
dot_nibbles = _build_dot_intrinsic(_NIBBLE_VECTOR, _unpack_nibbles)
