"""The demo's events: UCI Image Segmentation (Vision Group, University of Massachusetts).

river ships its 2,310 patches of outdoor photographs. They are replayed in ever new orders.
`python -m consumers.demo.stream N` prints N events as JSON Lines.
"""

import random
import sys
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import msgspec
from river.datasets import ImageSegments

FIRST_DRIFT = 8000
PERIOD = 40_000
DRIFT = "the camera's red and blue swap, its hue sensor fails, and four classes trade names"
RECOVERY = "the camera is mended, and the four classes take back their names"
_CHANNELS = {"rawred-mean": "rawblue-mean", "exred-mean": "exblue-mean"}
_CLASSES = {"sky": "grass", "path": "brickface"}


def drifts_before(number: int, first_drift: int, period: int | None) -> int:
    """How often the stream has changed by this event. After an odd number it has drifted."""
    if number < first_drift:
        return 0
    return 1 if period is None else 1 + (number - first_drift) // period


def events(first_drift: int, period: int | None = PERIOD) -> Iterator[dict[str, Any]]:
    """Endless events. The drift starts at `first_drift`, then goes and comes every `period`."""
    rows = list(ImageSegments())
    rng = random.Random(0)
    shuffled = (row for _ in count() for row in rng.sample(rows, len(rows)))
    for number, (features, label) in enumerate(shuffled):
        if drifts_before(number, first_drift, period) % 2:
            features, label = _drifted(features, label)
        yield {"id": f"e{number}", "features": features, "label": label}


def _drifted(features: dict[Any, Any], label: str) -> tuple[dict[Any, Any], str]:
    changed = features | {"hue-mean": None}
    for red, blue in _CHANNELS.items():
        changed[red], changed[blue] = features[blue], features[red]
    names = _CLASSES | {second: first for first, second in _CLASSES.items()}
    return changed, names.get(label, label)


if __name__ == "__main__":
    for event in islice(events(FIRST_DRIFT), int(sys.argv[1])):
        sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
