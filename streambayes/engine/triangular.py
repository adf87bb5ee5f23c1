"""Linear algebra on W, the lower-triangular matrix with W'W = inverse(A) for a covariance A.

Then x' inverse(A) x = |W x|^2 and ln|A| = -2 sum_i ln W[i, i]. Above its diagonal W holds zeros,
and so do its rows from n up to the next multiple of 4.
"""

import math

from streambayes.engine.arithmetic import TINY, dot, log
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Vector


@kernel
def whiten(a: Vector, w: Vector, n: int, work: Vector) -> bool:
    """Set `w` from the lower triangle of `a`, which may be `w` itself, in O(n^3).

    Fails unless `a` is positive definite.
    """
    padded = (n + 3) & -4
    for i in range(padded):
        row = w[i]
        given = a[i]
        held = i if i < n else 0
        for j in range(held):
            work[j] = dot(w[j], given, j + 1)
        variance = given[i] - dot(work, work, held) if i < n else math.inf
        if i < n and not variance > TINY:
            return False
        scale = 1 / math.sqrt(variance)
        for j in range(padded):
            row[j] = 0.0
        for j in range(held):
            earlier = w[j]
            factor = work[j] * scale
            for k in range(j + 1):
                row[k] -= factor * earlier[k]
        row[i] = scale
    return True


@kernel
def add_outer(w: Vector, v: Vector, n: int, work: Vector) -> None:
    """Update `w` for A + v v', in O(n^2)."""
    before = 1.0
    for i in range(n):
        row = w[i]
        p = dot(row, v, i + 1)
        after = before + p * p
        keep = math.sqrt(before / after)
        back = p / before
        work[i] = 0.0
        for j in range(i + 1):
            old = row[j]
            row[j] = keep * (old - back * work[j])
            work[j] += p * old
        before = after


@kernel
def squared_length(w: Vector, x: Vector, n: int, z: Vector) -> float:
    """Set z = W x, four rows at a time, and return |z|^2. `x` is finite up to the padding."""
    total = 0.0
    for i in range(0, n, 4):
        w0, w1, w2, w3 = w[i], w[i + 1], w[i + 2], w[i + 3]
        z0 = z1 = z2 = z3 = 0.0
        for j in range(i + 4):
            z0 += w0[j] * x[j]
            z1 += w1[j] * x[j]
            z2 += w2[j] * x[j]
            z3 += w3[j] * x[j]
        z[i], z[i + 1], z[i + 2], z[i + 3] = z0, z1, z2, z3
        total += z0 * z0 + z1 * z1 + z2 * z2 + z3 * z3
    return total


@kernel
def log_height(w: Vector, n: int) -> float:
    """-ln|A| / 2."""
    total = 0.0
    for i in range(n):
        total += log(w[i, i])
    return total
