"""Hashes, and random numbers that a saved model goes on drawing as the original would."""

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel, kernel
from streambayes.engine.fields import Scalar


@hot_kernel
def scramble(number: int) -> int:
    """A hash of 60 bits, by the SplitMix64 generator."""
    bits = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(4)))


@hot_kernel
def fraction_of(hashed: int) -> float:
    """A hash as a number in (0, 1)."""
    return ((hashed >> 8) + 0.5) / 2**52


class Dice(Block):
    draws = Scalar(int, stored="draws")


@kernel
def uniform(dice: Dice) -> float:
    """The next random number in (0, 1)."""
    dice.draws += 1
    return fraction_of(scramble(dice.draws))


@kernel
def below(dice: Dice, n: int) -> int:
    """A random whole number from 0 to n - 1."""
    dice.draws += 1
    return scramble(dice.draws) % n
