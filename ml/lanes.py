"""Sixteen float64 values as one, for numba kernels. They stay in SIMD registers.

numba's own vectoriser goes through memory between loops, which makes DTW several times slower.
A mask is an integer with one bit for each lane. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# Four AVX2 registers: enough independent work to hide each instruction's latency.
LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.IntType(LANES)
# Callers leave out the first argument, which numba's annotations do not know.
intrinsic: Callable[[Any], Any] = extending.intrinsic


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pointer(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    return builder.bitcast(
        builder.gep(data, [builder.mul(index, index.type(LANES))]), _VECTOR.as_pointer()
    )


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The `index`th run of LANES values in a C-contiguous array of any shape."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, *arguments), typ=_VECTOR, align=8)

    return _LANES(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, *arguments[:2]), align=8)

    return types.void(array, types.intp, _LANES), emit


def _operation(signature: Any, build: Callable[..., Any]) -> Any:
    """An intrinsic of one to three arguments, whose code `build` writes."""
    typed = signature, lambda context, builder, _, arguments: build(builder, *arguments)
    by_count = (lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed)
    return intrinsic(by_count[len(signature.args) - 1])


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _multiply_add(builder: Any, *operands: Any) -> Any:
    kind, name = ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fmuladd.v{LANES}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _at_most(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<=", a, b), _BITS), ir.IntType(64))


def _only(builder: Any, mask: Any, values: Any) -> Any:
    flags = builder.bitcast(builder.trunc(mask, _BITS), ir.VectorType(ir.IntType(1), LANES))
    return builder.select(flags, values, _VECTOR(None))


_PAIR = _LANES(_LANES, _LANES)
spread = _operation(_LANES(types.float64), _spread)
multiply_add = _operation(_LANES(_LANES, _LANES, _LANES), _multiply_add)
least = _operation(_PAIR, lambda it, a, b: it.select(it.fcmp_ordered("<", a, b), a, b))
at_most = _operation(types.int64(_LANES, _LANES), _at_most)
only = _operation(_LANES(types.int64, _LANES), _only)
"""The values of a mask's lanes, and zero in the others."""
count = _operation(types.int64(types.int64), lambda builder, mask: builder.ctpop(mask))
_add = _operation(_PAIR, lambda builder, a, b: builder.fadd(a, b))
_subtract = _operation(_PAIR, lambda builder, a, b: builder.fsub(a, b))

overload(operator.add)(lambda a, b: (lambda a, b: _add(a, b)) if a == _LANES else None)
overload(operator.sub)(lambda a, b: (lambda a, b: _subtract(a, b)) if a == _LANES else None)
