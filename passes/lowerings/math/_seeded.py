"""The numbers that Paddle's CPU kernels draw from a fixed seed: C++'s mt19937_64, under GCC's distributions."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from p2o.dialects.core.dtypes import Array, DType

_WORDS, _MIDDLE = 312, 156
_WORD = (1 << 64) - 1
_LOW_BITS = np.uint64((1 << 31) - 1)
_TWIST = np.uint64(0xB5026F5AA96619E9)


def _blocks(seed: int) -> Iterator[Array]:
    """The Mersenne Twister's output, a whole state at a time."""
    words = [seed & _WORD]
    for index in range(1, _WORDS):
        words.append((6364136223846793005 * (words[-1] ^ (words[-1] >> 62)) + index) & _WORD)
    state = np.array(words, np.uint64)
    while True:
        for half in np.arange(_WORDS).reshape(2, _MIDDLE):  # The second half depends on the new first one.
            joined = (state[half] & ~_LOW_BITS) | (state[(half + 1) % _WORDS] & _LOW_BITS)
            state[half] = state[(half + _MIDDLE) % _WORDS] ^ (joined >> 1) ^ ((joined & 1) * _TWIST)
        tempered = state ^ ((state >> 29) & np.uint64(0x5555555555555555))
        tempered ^= (tempered << 17) & np.uint64(0x71D67FFFEDA60000)
        tempered ^= (tempered << 37) & np.uint64(0xFFF7EEE000000000)
        yield tempered ^ (tempered >> 43)


def _unit_blocks(seed: int, dtype: DType) -> Iterator[Array]:
    number = dtype.numpy.type
    below_one = np.nextafter(number(1), number(0))
    return (np.minimum(block.astype(number) / number(2.0**64), below_one) for block in _blocks(seed))


def _normal_blocks(seed: int, dtype: DType) -> Iterator[Array]:
    """Marsaglia's polar method. Each point that falls inside the unit circle gives two numbers."""
    for block in _unit_blocks(seed, dtype):
        points = block.reshape(-1, 2) * 2 - 1
        radii = (points * points).sum(1, keepdims=True)
        is_inside = ((radii > 0) & (radii <= 1)).reshape(-1)
        points, radii = points[is_inside], radii[is_inside]
        yield (points[:, ::-1] * np.sqrt(-2 * np.log(radii) / radii)).reshape(-1)


def draw(seed: int, count: int, dtype: DType, *, normal: bool) -> Array:
    """From the standard normal distribution, or else uniform in [0, 1)."""
    blocks = (_normal_blocks if normal else _unit_blocks)(seed, dtype)
    parts, total = [np.empty(0, dtype.numpy)], 0
    while total < count:
        parts.append(next(blocks))
        total += len(parts[-1])
    return np.concatenate(parts)[:count]
