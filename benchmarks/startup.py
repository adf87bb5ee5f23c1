"""From a new interpreter to the first prediction, beside river."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.measure import print_table

FIRST_PREDICTION = "; m.learn_one({'x': 1.0}, 'a'); m.predict_proba_one({'x': 2.0})"
PROGRAMS = {
    "river GaussianNB": "from river import naive_bayes; m = naive_bayes.GaussianNB()",
    "NaiveBayes": "import streambayes as sb; m = sb.NaiveBayes()",
    "AdaptiveBayes": "import streambayes as sb; m = sb.AdaptiveBayes()",
}
ROUNDS = 5


def _run(name: str, cache: str) -> tuple[float, float]:
    """Seconds by the clock, and of CPU."""
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    command = [sys.executable, "-c", PROGRAMS[name] + FIRST_PREDICTION]
    subprocess.run(command, check=True, env=os.environ | {"NUMBA_CACHE_DIR": cache})
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return time.monotonic() - started, cpu


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        first = _run("AdaptiveBayes", cache)
        _run("NaiveBayes", cache)
        rounds = [{name: _run(name, cache) for name in PROGRAMS} for _ in range(ROUNDS)]
    rows = [
        [name, *(statistics.median(times[name][i] for times in rounds) for i in (0, 1))]
        for name in PROGRAMS
    ]
    print_table(
        f"Import, learn one row and predict one. Medians of {ROUNDS}, with compiled code cached.",
        ["model", "seconds", "CPU seconds"],
        [*rows, ["AdaptiveBayes, first ever (compiles)", *first]],
    )
