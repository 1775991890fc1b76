"""Logarithms, exponentials and noise on vectors, to single precision."""

from math import log as _ln
from typing import Any

from neuroplan.compiling import WIDTH, helper
from neuroplan.engines.lanes import bits_of, from_bits, load, store, to_float, to_int, where

Vector = Any
"""A `Lanes` value. It exists only inside compiled code."""
Generator = tuple[Vector, Vector, Vector, Vector]

NOISE_BEND = 0.68184 * 2.0**62
"""x·(x² + NOISE_BEND), of a uniform 32-bit x, overshoots a threshold by as many of its SDs as a Gaussian step
does on average (0.5826). Firing rates depend on a step's noise through that and its variance."""
NOISE_SD = (NOISE_BEND**2 * 2.0**62 / 3 + NOISE_BEND * 2.0**125 / 5 + 2.0**186 / 7) ** 0.5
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


@helper
def load_generator(words: Any, at: int) -> Generator:
    return load(words, at), load(words, at + WIDTH), load(words, at + 2 * WIDTH), load(words, at + 3 * WIDTH)


@helper
def store_generator(words: Any, at: int, generator: Generator) -> None:
    for word in range(4):
        store(words, at + word * WIDTH, generator[word])


@helper
def draw(generator: Generator) -> tuple[Generator, Vector]:
    """A random word in each lane, by xoshiro128+ (Blackman and Vigna)."""
    a, b, c, d = generator
    word = a + d
    c, d = c ^ a, d ^ b
    return (a ^ d, b ^ c, c ^ (b << 9), (d << 11) | (d >> 21)), word


@helper
def noise(word: Vector) -> Vector:
    """With mean 0 and NOISE_SD. It hangs on the top bits, so a shifted word gives another draw."""
    x = to_float(word)
    return x * (x * x + NOISE_BEND)
