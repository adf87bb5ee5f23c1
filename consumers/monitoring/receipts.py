"""The few bytes that a pending event keeps, so that its late label can be scored.

Labels and challengers' names are stored as hashes, which mean the same to every worker and after
a restart.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from consumers.scoring import BASELINES, Codebook, Label, Outcomes
from consumers.scoring.outcomes import NONE, UNKNOWN

if TYPE_CHECKING:
    import streambayes as sb

VERSION = 2
# Beyond this many classes, the least probable ones share what is left evenly.
KEPT_CLASSES = 12
SERVED = ""  # stands among the challengers' names for the model that is served


@lru_cache(maxsize=256)
def _layout(classes: int, models: int) -> np.dtype:
    answer = [
        ("model", "<u4"),
        ("predicted", "<u4"),
        ("rest", "<f4"),  # the probability of each class that is not kept
        ("classes", "<u4", (classes,)),
        ("probabilities", "<f4", (classes,)),
    ]
    return np.dtype(
        [
            ("shape", "u1", 3),  # the version, `classes` and `models`
            ("rejected", "?"),
            ("decided", "<u4"),
            ("guesses", "<u4", (len(BASELINES),)),
            ("answers", answer, (models,)),
        ]
    )


def _hash(label: Label) -> int:
    """Never 0, which is no label. Equal labels such as 1, 1.0 and True hash alike."""
    whole = not isinstance(label, str) and label % 1 == 0
    return crc32(ascii(int(label) if whole else label).encode()) or 1


class Receipts:
    """Writes and reads receipts in the codes of one codebook."""

    def __init__(self, codebook: Codebook) -> None:
        self._codebook = codebook
        self._hashes = np.zeros(1, np.uint32)  # by code, and last 0 for the code -1
        self._order = np.zeros(1, np.intp)

    def write(self, served: Outcomes, answers: Mapping[str, sb.Answers]) -> list[bytes]:
        """A receipt for each row. `answers` holds each model's, by name."""
        codes = {name: self._codebook.encode(each.classes) for name, each in answers.items()}
        self._refresh()
        kept = min(max(map(len, codes.values())), KEPT_CLASSES)
        records = np.zeros(len(served.true), _layout(kept, len(answers)))
        records["shape"] = VERSION, kept, len(answers)
        records["rejected"] = served.rejected
        records["decided"] = self._hashes[served.decided]
        records["guesses"] = self._hashes[served.guesses]
        for column, (name, each) in enumerate(answers.items()):
            written = records["answers"][:, column]
            written["model"] = _hash(name)
            written["predicted"] = self._hashes[np.append(codes[name], NONE)[each.best]]
            _write_probabilities(written, self._hashes[codes[name]], each.probabilities)
        return records.view(f"V{records.itemsize}").tolist()

    def read(
        self, receipts: Sequence[bytes], true: np.ndarray, models: Iterable[str]
    ) -> dict[str, Outcomes]:
        """Compare what each model said with the codes of the true labels."""
        self._refresh()
        groups = _by_shape(receipts)
        outcomes = {}
        for name in models:
            parts = [self._outcomes(records, true[rows], name) for rows, records in groups]
            outcomes[name] = Outcomes.join(parts)
            if len(groups) > 1:
                order = np.concatenate([rows for rows, _ in groups]).argsort()
                outcomes[name] = outcomes[name].take(order)
        return outcomes

    def _outcomes(self, records: np.ndarray, true: np.ndarray, model: str) -> Outcomes:
        is_model = records["answers"]["model"] == _hash(model)
        answer = records["answers"][np.arange(len(true)), is_model.argmax(axis=1)]
        probabilities = answer["probabilities"].astype(float)
        likelihood = answer["rest"].astype(float)
        confidence = np.zeros(len(true))
        wanted = self._hashes[true]
        for classes, probability in zip(answer["classes"].T, probabilities.T, strict=True):
            np.copyto(likelihood, probability, where=classes == wanted)
            np.maximum(confidence, probability, out=confidence)
        predicted = self._decode(answer["predicted"])
        predicted[(predicted == NONE) & (answer["predicted"] != 0)] = UNKNOWN
        predicted[~is_model.any(axis=1)] = NONE
        return Outcomes(
            true=true,
            weight=np.ones(len(true)),
            predicted=predicted,
            confidence=confidence,
            likelihood=likelihood,
            classes=self._decode(answer["classes"]),
            probabilities=probabilities,
            decided=self._decode(records["decided"]),
            rejected=records["rejected"],
            guesses=self._decode(records["guesses"]),
        )

    def _decode(self, hashes: np.ndarray) -> np.ndarray:
        at = np.searchsorted(self._hashes, hashes, sorter=self._order)
        codes = self._order[np.minimum(at, len(self._order) - 1)]
        return np.where((self._hashes[codes] == hashes) & (hashes != 0), codes, NONE)

    def _refresh(self) -> None:
        new = self._codebook.labels[len(self._hashes) - 1 :]
        if new:
            self._hashes = np.array([*self._hashes[:-1], *map(_hash, new), 0], np.uint32)
            self._order = np.argsort(self._hashes)


def _write_probabilities(written: np.ndarray, classes: np.ndarray, table: np.ndarray) -> None:
    kept = min(len(classes), KEPT_CLASSES)
    if kept < len(classes):
        order = np.argpartition(table, -kept, axis=1)
        table = np.take_along_axis(table, order, axis=1)
        written["rest"] = table[:, :-kept].mean(axis=1)
        classes = classes[order[:, -kept:]]
        table = table[:, -kept:]
    written["classes"][:, :kept] = classes
    written["probabilities"][:, :kept] = table


def _by_shape(receipts: Sequence[bytes]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The positions and the records of the receipts of each shape. Nearly always there is one."""
    joined = b"".join(receipts)
    if len(joined) == len(receipts[0]) * len(receipts):
        shapes = np.frombuffer(joined, np.uint8).reshape(len(receipts), -1)[:, :3]
        if (shapes == shapes[0]).all():
            return [(np.arange(len(receipts)), _records(joined))]
    groups: dict[bytes, list[int]] = {}
    for row, receipt in enumerate(receipts):
        groups.setdefault(bytes(receipt[:3]), []).append(row)
    return [
        (np.array(rows), _records(b"".join([receipts[row] for row in rows])))
        for rows in groups.values()
    ]


def _records(joined: bytes) -> np.ndarray:
    version, classes, models = joined[:3]
    if version == 1:
        return _from_version_1(joined, classes, guessers=models)
    if version != VERSION:
        raise ValueError(f"a pending event has version {version}; this release reads {VERSION}")
    return np.frombuffer(joined, _layout(classes, models))


def _from_version_1(joined: bytes, classes: int, guessers: int) -> np.ndarray:
    """It kept one guess of each challenger, which was lost with the process that made it."""
    layout = [
        ("shape", "u1", 3),
        ("rejected", "?"),
        ("challengers", "<u4"),
        ("predicted", "<u4"),
        ("decided", "<u4"),
        ("rest", "<f4"),
        ("guesses", "<u4", (guessers,)),
        ("classes", "<u4", (classes,)),
        ("probabilities", "<f4", (classes,)),
    ]
    old = np.frombuffer(joined, np.dtype(layout))
    records = np.zeros(len(old), _layout(classes, 1))
    records["rejected"] = old["rejected"]
    records["decided"] = old["decided"]
    records["guesses"] = old["guesses"][:, : len(BASELINES)]
    served = records["answers"][:, 0]
    served["model"] = _hash(SERVED)
    for field in ("predicted", "rest", "classes", "probabilities"):
        served[field] = old[field]
    return records
