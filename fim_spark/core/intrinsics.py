"""CPU instructions that numba does not expose."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def popcount(_typing: Any, word: Any) -> Any:
    """The number of set bits. LLVM turns a loop over it into vector instructions."""
    return types.int64(types.uint64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.uint64), emit


@intrinsic
def highest_bit(_typing: Any, word: Any) -> Any:
    """The position of the highest set bit of a word that is not zero."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.sub(ir.IntType(64)(63), builder.ctlz(args[0], ir.IntType(1)(1)))

    return types.int64(types.uint64), emit


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the CPU's cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_reading, keep_close, as_data = number(0), number(3), number(1)
        address = builder.bitcast(builder.gep(data, [args[1]]), pointer)
        builder.call(function, [address, for_reading, keep_close, as_data])
        return context.get_dummy_value()

    return types.void(array, types.int64), emit
