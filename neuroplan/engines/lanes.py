# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators, allow-subclassing-any
"""A vector of float32 or int32 values, with Python's operators, for Numba kernels.

LLVM does not vectorise loops as tangled as the kernels', so they say what they mean.
These are its portable vector instructions: nothing here is particular to one processor. A number beside a
vector stands for a vector of itself, integers wrap around, and `>>` shifts in zeros.
"""

import operator

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
"""One register with AVX-512. Elsewhere LLVM splits a vector among several."""


class Lanes(types.Type):
    def __init__(self, dtype):
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


FLOATS, INTS, MASK = Lanes(types.float32), Lanes(types.int32), Lanes(types.boolean)


def _vector_type(lanes):
    return ir.VectorType({FLOATS: ir.FloatType(), INTS: ir.IntType(32), MASK: ir.IntType(1)}[lanes], WIDTH)


register_model(Lanes)(lambda manager, lanes: models.PrimitiveModel(manager, lanes, _vector_type(lanes)))


def _lanes_among(*kinds):
    vectors = {kind for kind in kinds if isinstance(kind, Lanes)}
    plain = all(isinstance(kind, Lanes | types.Number) for kind in kinds)
    return vectors.pop() if plain and len(vectors) == 1 else None


def _spread(context, builder, value, kind, lanes):
    if kind == lanes:
        return value
    blank, first = _vector_type(lanes)(ir.Undefined), ir.IntType(32)(0)
    single = builder.insert_element(blank, context.cast(builder, value, kind, lanes.dtype), first)
    return builder.shuffle_vector(single, blank, _vector_type(INTS)(None))


def _define(python_operator, emit, result=None):
    @type_callable(python_operator)
    def _(context):
        return lambda left, right: (lanes := _lanes_among(left, right)) and (result or lanes)

    def lower(context, builder, signature, values):
        lanes = _lanes_among(*signature.args)
        operands = (
            _spread(context, builder, *each, lanes) for each in zip(values, signature.args, strict=True)
        )
        return emit(builder, lanes, *operands)

    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(python_operator, *kinds)(lower)


def _instruction(name):
    def emit(builder, lanes, left, right):
        if lanes == FLOATS:
            return getattr(builder, "f" + name)(left, right, flags=["contract"])
        return getattr(builder, name)(left, right)

    return emit


def _greater(builder, lanes, left, right):
    return (builder.fcmp_ordered if lanes == FLOATS else builder.icmp_signed)(">", left, right)


for _operator, _name in {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.truediv: "div",
    operator.and_: "and_",
    operator.lshift: "shl",
    operator.rshift: "lshr",
}.items():
    _define(_operator, _instruction(_name))
_define(operator.gt, _greater, MASK)


@intrinsic
def where(typing, mask, yes, no):
    lanes = _lanes_among(yes, no)

    def emit(context, builder, signature, values):
        options = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(_spread(context, builder, *each, lanes) for each in options))

    return lanes(mask, yes, no), emit


def _address(context, builder, array_type, array, index, lanes):
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _vector_type(lanes).as_pointer())


@intrinsic
def load(typing, array, index):
    """A vector from a contiguous array, from a flat index on. Bounds are not checked.

    16-bit integers come two to a lane, until they are `unpacked`.
    """
    lanes = FLOATS if array.dtype == types.float32 else INTS

    def emit(context, builder, signature, values):
        return builder.load(_address(context, builder, array, values[0], values[1], lanes), align=2)

    return lanes(array, types.intp), emit


@intrinsic
def unpacked(typing, pairs):
    """The first and the second half of a vector's 16-bit integers, each as a vector."""

    def emit(context, builder, signature, values):
        short = builder.bitcast(values[0], ir.VectorType(ir.IntType(16), 2 * WIDTH))
        orders = (_vector_type(INTS)(list(range(first, first + WIDTH))) for first in (0, WIDTH))
        halves = [
            builder.zext(builder.shuffle_vector(short, short, order), _vector_type(INTS)) for order in orders
        ]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(INTS, 2)(INTS), emit


@intrinsic
def store(typing, array, index, vector):
    def emit(context, builder, signature, values):
        builder.store(values[2], _address(context, builder, array, values[0], values[1], vector), align=4)

    return types.none(array, types.intp, Lanes(array.dtype)), emit


def _conversion(given, result, name):
    @intrinsic
    def convert(typing, vector):
        def emit(context, builder, signature, values):
            return getattr(builder, name)(values[0], _vector_type(result))

        return result(given), emit

    return convert


to_float, to_int = _conversion(INTS, FLOATS, "sitofp"), _conversion(FLOATS, INTS, "fptosi")
bits_of, from_bits = _conversion(FLOATS, INTS, "bitcast"), _conversion(INTS, FLOATS, "bitcast")


def _call(builder, name, result, values):
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, kind, name), values)


@intrinsic
def sqrt(typing, vector):
    def emit(context, builder, signature, values):
        return _call(builder, f"llvm.sqrt.v{WIDTH}f32", _vector_type(FLOATS), values)

    return FLOATS(FLOATS), emit


@intrinsic
def repeated(typing, number):
    """The number in every lane."""
    lanes = INTS if isinstance(number, types.Integer) else FLOATS

    def emit(context, builder, signature, values):
        return _spread(context, builder, values[0], number, lanes)

    return lanes(number), emit


@intrinsic
def sum_of(typing, vector):
    """The sum of a vector of integers."""

    def emit(context, builder, signature, values):
        return _call(builder, f"llvm.vector.reduce.add.v{WIDTH}i32", ir.IntType(32), values)

    return types.int32(INTS), emit


@intrinsic
def as_bits(typing, mask):
    """A bit for each lane of a comparison, with the first lane lowest."""

    def emit(context, builder, signature, values):
        return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.uint64(MASK), emit


@intrinsic
def count_bits(typing, word):
    def emit(context, builder, signature, values):
        return builder.ctpop(values[0])

    return types.uint64(types.uint64), emit
