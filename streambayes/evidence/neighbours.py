"""Evidence from how near the row is to each class's latest rows."""

import math

import numpy as np

from streambayes.engine.arithmetic import TINY, log, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Scalar, Use, Vector, scratch
from streambayes.evidence.terms import Terms, add_shared_term
from streambayes.inputs.row import Row
from streambayes.inputs.schema import LEADING


class Neighbours(Block):
    pushed = Array("classes", dtype=np.int64)
    number = Array("classes", "leading", "ring", fill=math.nan)
    category = Array("classes", "leading", "ring", dtype=np.int32, fill=-1, refers="cells")
    stamp = Array("classes", "ring")
    now = Scalar(float)
    size = Scalar(int, Use.SETTING)
    leading = Scalar(int, Use.SETTING)
    distance = scratch("ring")
    relevance = scratch("attributes", fill=1)


@kernel
def add_neighbours(
    terms: Terms, near: Neighbours, row: Row, inverse: Vector, role: int, P: Vector
) -> None:
    k = add_shared_term(terms, role)
    add_shared_term(terms, role + 1)
    add_shared_term(terms, role + 2)
    distance, cap = near.distance, P[10]
    total = TINY
    for j in range(row.numbers):
        total += near.relevance[row.numeric[j]]
    for j in range(row.categories):
        total += near.relevance[row.categorical[j]]
    eps = P[12]
    for c in range(terms.classes):
        n = smaller(near.pushed[c], near.size)
        for r in range(n):
            distance[r] = eps
        for j in range(row.numbers):
            a = row.numeric[j]
            if a < LEADING:
                x, stored, w = row.value[j], near.number[c, a], near.relevance[a] / total
                scale, most = inverse[j] * w, cap * w
                for r in range(n):
                    distance[r] += smaller(abs(x - stored[r]) * scale, most)
        for j in range(row.categories):
            a = row.categorical[j]
            if a < LEADING:
                cell, cells, w = (
                    row.category[j],
                    near.category[c, a],
                    P[11] * near.relevance[a] / total,
                )
                for r in range(n):
                    distance[r] += w if cells[r] != cell else 0.0
        sharp, broad, lately, stamps = TINY, TINY, TINY, near.stamp[c]
        now, tau = near.now, P[13]
        for r in range(n):
            u = 1 / distance[r]
            u *= u
            u *= u
            broad += u
            u *= u
            age = tau + now - stamps[r]
            lately += u / (age * age)
            sharp += u * u
        terms.evidence[c, k] = log(sharp) * P[14]
        terms.evidence[c, k + 1] = log(broad) * P[15]
        terms.evidence[c, k + 2] = log(lately) * P[16]


@kernel
def learn_neighbours(near: Neighbours, row: Row, label: int) -> None:
    r = near.pushed[label] % near.size
    near.pushed[label] += 1
    near.now += 1
    near.stamp[label, r] = near.now
    for a in range(near.leading):
        near.number[label, a, r], near.category[label, a, r] = math.nan, -1
    for j in range(row.numbers):
        if row.numeric[j] < LEADING:
            near.number[label, row.numeric[j], r] = row.value[j]
    for j in range(row.categories):
        if row.categorical[j] < LEADING:
            near.category[label, row.categorical[j], r] = row.category[j]
