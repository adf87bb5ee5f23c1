"""Evidence from the classes that came with a category, or with a number's bin."""

import math

from streambayes.engine.arithmetic import log
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Vector
from streambayes.evidence.terms import Terms, add_terms
from streambayes.inputs.row import Row
from streambayes.statistics.histograms import Histograms


@kernel
def add_odds(
    terms: Terms, histograms: Histograms, tallied: Vector, row: Row, unit: float, role: int
) -> None:
    """ln((count + P(c)) / P(c)). Four roles: bins ever and lately, categories ever and lately."""
    bins = add_terms(terms, row.numeric, row.numbers, role)
    recent_bins = add_terms(terms, row.numeric, row.numbers, role + 1)
    categories = add_terms(terms, row.categorical, row.categories, role + 2)
    recent_categories = add_terms(terms, row.categorical, row.categories, role + 3)
    binned, binned_lately, lately = histograms.binned, histograms.binned_lately, histograms.lately
    per_unit = 1 / unit
    for c in range(terms.classes):
        evidence = terms.evidence[c]
        for j in range(row.numbers):
            a, b = row.numeric[j], histograms.bin[j]
            evidence[bins + j] = binned[a, b, c] * per_unit
            evidence[recent_bins + j] = binned_lately[a, b, c]
        for j in range(row.categories):
            evidence[categories + j] = tallied[row.category[j], c] * per_unit
            evidence[recent_categories + j] = lately[row.category[j], c]
        per_chance = math.exp(-evidence[0]) if evidence[0] > -50 else math.exp(50)
        for k in range(bins, terms.count):
            evidence[k] = log(1 + evidence[k] * per_chance)
