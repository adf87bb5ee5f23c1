"""The few bytes that a pending event keeps, so that its late label can be scored.

Labels are stored as hashes, which mean the same to every worker and after a restart.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from consumers.scoring import BASELINES, Codebook, Label, Outcomes
from consumers.scoring.outcomes import NONE, UNKNOWN

if TYPE_CHECKING:
    import streambayes as sb

VERSION = 1
# Beyond this many classes, the least probable ones share what is left evenly.
KEPT_CLASSES = 12


@lru_cache(maxsize=256)
def _layout(classes: int, rivals: int) -> np.dtype:
    return np.dtype(
        [
            ("shape", "u1", 3),  # the version, `classes` and `rivals`
            ("rejected", "?"),
            ("line_up", "<u4"),  # a hash of the challengers' names
            ("predicted", "<u4"),
            ("decided", "<u4"),
            ("rest", "<f4"),  # the probability of each class that is not kept
            ("guesses", "<u4", (rivals,)),
            ("classes", "<u4", (classes,)),
            ("probabilities", "<f4", (classes,)),
        ]
    )


def _hash(label: Label) -> int:
    """Never 0, which is no label. Equal labels such as 1, 1.0 and True hash alike."""
    whole = not isinstance(label, str) and label % 1 == 0
    return crc32(ascii(int(label) if whole else label).encode()) or 1


class Receipts:
    """Writes and reads the receipts of one monitor."""

    def __init__(self, codebook: Codebook, challengers: Sequence[str]) -> None:
        self._codebook = codebook
        self._rivals = len(BASELINES) + len(challengers)
        self._line_up = _hash("\n".join(challengers))
        self._hashes = np.zeros(1, np.uint32)  # by code, and last 0 for the code -1
        self._order = np.zeros(1, np.intp)

    def write(self, outcomes: Outcomes, answers: sb.Answers) -> list[bytes]:
        """A receipt for each row."""
        codes = self._codebook.encode(answers.classes)
        self._refresh()
        classes, probabilities = self._hashes[codes], answers.probabilities
        kept = min(len(codes), KEPT_CLASSES)
        records = np.zeros(len(probabilities), _layout(kept, self._rivals))
        if kept < len(codes):
            order = np.argpartition(probabilities, -kept, axis=1)
            probabilities = np.take_along_axis(probabilities, order, axis=1)
            records["rest"] = probabilities[:, :-kept].mean(axis=1)
            classes, probabilities = classes[order[:, -kept:]], probabilities[:, -kept:]
        records["shape"] = VERSION, kept, self._rivals
        records["line_up"] = self._line_up
        records["rejected"] = outcomes.rejected
        records["predicted"] = self._hashes[outcomes.predicted]
        records["decided"] = self._hashes[outcomes.decided]
        records["guesses"] = self._hashes[outcomes.guesses]
        records["classes"], records["probabilities"] = classes, probabilities
        return records.view(f"V{records.itemsize}").tolist()

    def read(self, receipts: Sequence[bytes], true: np.ndarray) -> Outcomes:
        """Compare receipts with the codes of their true labels."""
        self._refresh()
        first, joined = receipts[0], b"".join(receipts)
        if len(joined) == len(first) * len(receipts):
            shapes = np.frombuffer(joined, np.uint8).reshape(len(receipts), -1)[:, :3]
            if (shapes == shapes[0]).all():
                return self._read_alike(joined, true)
        groups: dict[bytes, list[int]] = {}
        for row, receipt in enumerate(receipts):
            groups.setdefault(bytes(receipt[:3]), []).append(row)
        parts = [
            self._read_alike(b"".join([receipts[row] for row in rows]), true[rows])
            for rows in groups.values()
        ]
        return Outcomes.join(parts).take(np.argsort(np.concatenate(list(groups.values()))))

    def _read_alike(self, joined: bytes, true: np.ndarray) -> Outcomes:
        version, kept, rivals = joined[:3]
        if version != VERSION:
            raise ValueError(f"a pending event has version {version}; this release reads {VERSION}")
        records = np.frombuffer(joined, _layout(kept, rivals))
        likelihood, confidence = records["rest"].astype(float), np.zeros(len(true))
        wanted = self._hashes[true]
        for column in range(kept):
            probability = records["probabilities"][:, column]
            np.copyto(likelihood, probability, where=records["classes"][:, column] == wanted)
            np.maximum(confidence, probability, out=confidence)
        guesses = np.full((len(true), self._rivals), NONE)
        shared = min(rivals, self._rivals)
        guesses[:, :shared] = self._decode(records["guesses"][:, :shared])
        guesses[records["line_up"] != self._line_up, len(BASELINES) :] = NONE
        predicted, decided = self._decode(records["predicted"]), self._decode(records["decided"])
        predicted[(predicted == NONE) & (records["predicted"] != 0)] = UNKNOWN
        return Outcomes(
            true=true,
            weight=np.ones(len(true)),
            predicted=predicted,
            confidence=confidence,
            likelihood=likelihood,
            classes=self._decode(records["classes"]),
            probabilities=records["probabilities"].astype(float),
            decided=decided,
            rejected=records["rejected"],
            guesses=guesses,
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
