"""Counter-based random streams: any draw can be computed directly, on any back end.

The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). A point's key and a trial's
number give one key per purpose. Under that key, each *lane* is an endless row of 32-bit words,
four to a *block*.

The functions on words run unchanged on NumPy scalars, on arrays, and inside compiled kernels.
That holds only while every operand is a uint64: one plain int turns the result into a float.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .sharing import shared_with_kernels

Words: TypeAlias = Any  # a uint64 or an array of them

DATA = np.uint64(0)  # the purpose "draw the training set"
PICKS = np.uint64(1)  # the purpose "choose the sample of each SGD step"
FRESH = np.uint64(2)  # the purpose "draw samples on which to estimate the risk"
START = np.uint64(3)  # the purpose "draw a random start"
REPLACED = np.uint64(4)  # the purpose "choose the sample in which two training sets differ"
NOISE = np.uint64(5)  # the purpose "draw an algorithm's own noise"

LOW = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)
_ZERO = np.uint64(0)
_MULTIPLIER_0 = np.uint64(0xD2511F53)
_MULTIPLIER_1 = np.uint64(0xCD9E8D57)
_KEY_STEP_0 = np.uint64(0x9E3779B9)
_KEY_STEP_1 = np.uint64(0xBB67AE85)


@shared_with_kernels
def block(key: Words, lane: Words, number: Words) -> tuple[Words, Words, Words, Words]:
    """Return the four words of Philox4x32-10 at the counter (number, lane), low halves first."""
    c0, c1, c2, c3 = number & LOW, number >> _HALF, lane & LOW, lane >> _HALF
    k0, k1 = key & LOW, key >> _HALF
    for _ in range(10):
        p0, p1 = _MULTIPLIER_0 * c0, _MULTIPLIER_1 * c2
        c0, c1, c2, c3 = (p1 >> _HALF) ^ c1 ^ k0, p1 & LOW, (p0 >> _HALF) ^ c3 ^ k1, p0 & LOW
        k0, k1 = (k0 + _KEY_STEP_0) & LOW, (k1 + _KEY_STEP_1) & LOW
    return c0, c1, c2, c3


@shared_with_kernels
def trial_key(point_key: Words, trial: Words, purpose: Words) -> Words:
    """Derive the RNG key of one trial for one purpose, such as DATA or PICKS."""
    words = block(point_key, purpose, trial)
    return words[0] | (words[1] << _HALF)


@shared_with_kernels
def word_of(words: tuple[Words, Words, Words, Words], position: int) -> Words:
    """Return word `position` of a lane from its block. Indexing would spill to GPU memory."""
    low, high = (words[1], words[3]) if position & 1 else (words[0], words[2])
    return high if position & 2 else low


@shared_with_kernels
def below(word: Words, bound: Words) -> Words:
    """Map a word to an index below `bound` < 2^32. Each has probability 1/bound ± 2^-32."""
    return (word * (bound & LOW)) >> _HALF


@shared_with_kernels
def uniform_of(high: Words, low: Words) -> Words:
    """Turn the first 53 bits of two words into a number in [0, 1)."""
    return ((high << np.uint64(21)) | (low >> np.uint64(11))) * 2.0**-53


@shared_with_kernels
def uniform_at(key: Words, number: Words) -> Words:
    """Return the uniform number that begins block `number` of lane 0."""
    words = block(key, _ZERO, number)
    return uniform_of(words[0], words[1])


@shared_with_kernels
def first_uniform(key: Words) -> Words:
    return uniform_at(key, _ZERO)


def key_of(description: Mapping[str, object]) -> np.uint64:
    """Hash a description into an RNG key that depends on all of it and on nothing else."""
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode()).digest()
    return np.uint64(int.from_bytes(digest[:8], "little"))


class Stream(np.random.Generator):
    """The random stream of one trial for one purpose.

    To a user's sampler it is a NumPy Generator, on NumPy's own Philox under the same key. The
    methods added here give the draws that the kernels make.
    """

    def __init__(self, key: np.uint64) -> None:
        super().__init__(np.random.Philox(key=int(key)))
        self._unused: Any = self.bit_generator.state
        self.key = key

    def restarted(self, key: np.uint64) -> "Stream":
        """Reset this object to `Stream(key)`, which is ten times faster than making a new one."""
        self.key = self._unused["state"]["key"][0] = key
        self.bit_generator.state = self._unused
        return self

    def words(self, count: int, lanes: NDArray[np.uint64], first: int = 0) -> NDArray[np.uint64]:
        """Return `count` words of each lane, from word `first` on, with shape (count, lanes)."""
        numbers = np.arange(first // 4, (first + count + 3) // 4, dtype=np.uint64)
        blocks = block(self.key, lanes, numbers[:, None])
        return np.stack(blocks, axis=1).reshape(-1, len(lanes))[first % 4 :][:count]

    def indices(self, bound: int, count: int, lanes: int = 1, first: int = 0) -> NDArray[np.int64]:
        """Return draws `first` to `first + count`, uniform below `bound`, a column per lane."""
        words = self.words(count, np.arange(lanes, dtype=np.uint64), first)
        return np.asarray(below(words, np.uint64(bound)), dtype=np.int64)

    def epoch_order(self, n: int, epoch: int) -> list[int]:
        """Return a uniform permutation, by inside-out Fisher–Yates on lane `epoch + 1`."""
        words = self.words(n, np.array([epoch + 1], dtype=np.uint64), 0)[:, 0]
        order = list(range(n))
        for new, swap in enumerate(below(words, np.arange(1, n + 1, dtype=np.uint64)).tolist()):
            order[new], order[swap] = order[swap], new
        return order

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return `function`, which draws from the key. `CompiledStream` compiles it first."""
        return function

    def first_uniform(self) -> float:
        return float(first_uniform(self.key))
