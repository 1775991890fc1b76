"""Logarithms and exponentials on vectors, to single precision."""

from math import log as _ln
from typing import Any

from neuroplan.compiling import helper
from neuroplan.engines.lanes import bits_of, from_bits, to_float, to_int, where

Vector = Any
"""A `Lanes` value. It exists only inside compiled code."""
_LN2 = _ln(2)
_BITS_OF_ROOT_HALF = 0x3F3504F3


@helper
def clip(x: Vector, lowest: float, highest: float) -> Vector:
    x = where(x > lowest, x, lowest)
    return where(highest > x, x, highest)


@helper
def log(x: Vector) -> Vector:
    """Split x into 2^n · m with m near 1, where ln m = 2·atanh((m − 1) / (m + 1)) converges fast."""
    shifted = bits_of(x) + (0x3F800000 - _BITS_OF_ROOT_HALF)
    mantissa = from_bits((shifted & 0x007FFFFF) + _BITS_OF_ROOT_HALF)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    square = s * s
    return to_float((shifted >> 23) - 127) * _LN2 + s * (
        2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))
    )


@helper
def exp(x: Vector) -> Vector:
    """Split e^x into 2^n · e^r with r small. x must lie within ±80."""
    biased = to_int(x * (1 / _LN2) + 127.5)
    r = x - to_float(biased - 127) * _LN2
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * from_bits(biased << 23)
