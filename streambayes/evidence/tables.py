"""Distances from the ellipsoids for a whole table, as matrix products.

A row at a time, wide matrices do not stay in the processor's cache.
"""

import numpy as np

from streambayes.engine.fields import Vector
from streambayes.evidence.ellipsoids import Ellipsoids
from streambayes.inputs.codes import NUMBER, code_of
from streambayes.inputs.rows import Rows
from streambayes.inputs.values import LARGEST
from streambayes.statistics.covariance import Covariance
from streambayes.statistics.moments import Moments

_BLOCK = 512


def measure_table(
    rows: Rows, shapes: Ellipsoids, covariance: Covariance, moments: Moments
) -> Vector:
    """|W (x - mean)|^2 for each row and class, or NaN where the kernel must do the work."""
    from scipy.linalg.blas import dtrmm

    n = shapes.n
    distances = np.full(rows.probabilities.shape, np.nan)
    covered = np.flatnonzero(covariance.position >= 0)
    attributes = covered[np.argsort(covariance.position[covered])][shapes.member[:n]]
    places = dict(zip(rows.codes.tolist(), rows.places.tolist(), strict=True))
    columns = np.array([places.get(code, -1) for code in code_of(attributes, NUMBER).tolist()])
    if not n or columns.min() < 0:
        return distances
    classes = [c for c in range(len(distances.T)) if moments.count[c, attributes].all()]
    whiteners = {c: shapes.whitener[0 if shapes.tied else c, :n, :n] for c in classes}
    whiteners = {c: np.asfortranarray(w * shapes.scale[:n]) for c, w in whiteners.items()}
    for first in range(0, rows.count, _BLOCK):
        starts = np.arange(first, min(first + _BLOCK, rows.count)) * rows.step
        x = rows.values[starts[:, None] + columns]
        x[np.abs(x) > LARGEST] = np.nan
        for c, w in whiteners.items():
            z = dtrmm(1.0, w, (x - moments.mean[c, attributes]).T, lower=1, overwrite_b=1)
            distances[first : first + _BLOCK, c] = np.einsum("ij,ij->j", z, z)
    return distances
