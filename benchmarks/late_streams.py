"""Streams with times and late labels, and the library's answers on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import streambayes as sb
from benchmarks import data

DAY = 86_400
STEP = 50
START = 1_500_000_000


@dataclass
class Stream:
    name: str
    rows: list[dict[str, Any]]
    labels: list[Any]
    times: np.ndarray  # Unix seconds
    delay: float  # seconds
    first_scored: int

    @property
    def rare_class(self) -> Any:
        return pd.Series(self.labels).value_counts().index.tolist()[-1]

    def scores(self, risks: np.ndarray) -> dict[str, float]:
        """From each row's probability of the rarer of two classes. Percentages."""
        is_rare = (np.array(self.labels) == self.rare_class)[self.first_scored :]
        risks = np.clip(risks[self.first_scored :], 1e-6, 1 - 1e-6)
        rate = is_rare.mean()
        entropy = -rate * np.log(rate) - (1 - rate) * np.log(1 - rate)
        log_loss = -np.log(np.where(is_rare, risks, 1 - risks)).mean()
        return {
            "skill": 100 * (1 - log_loss / entropy),
            "average precision": 100 * average_precision_score(is_rare, risks),
            "mean probability, % of the rate": 100 * risks.mean() / rate,
        }


def _rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    rows = frame.to_dict("records")
    return [{name: value for name, value in row.items() if value == value} for row in rows]


def fraud_handbook() -> Stream:
    """By its own timestamps, with labels a week late. The first three weeks are not scored."""
    frame = pd.read_csv(data.path("delayed/fraud_handbook.csv.gz"))
    labels = frame.pop("label").tolist()
    times = frame.pop("timestamp").to_numpy(float)
    first_scored = int(np.searchsorted(times, times[0] + 21 * DAY))
    return Stream("fraud_handbook", _rows(frame), labels, times, 7 * DAY, first_scored)


def untimed(folder: str, name: str) -> Stream:
    """A row a second, with labels late by 2% of the stream. The first tenth is not scored."""
    frame = pd.read_csv(data.path(f"{folder}/{name}.csv.gz"), low_memory=False)
    labels = frame.pop("label").tolist()
    count = len(labels)
    return Stream(name, _rows(frame), labels, START + np.arange(count), count // 50, count // 10)


def risks_of(answers: sb.Answers, label: Any) -> np.ndarray:
    if label not in answers.classes:
        return np.zeros(len(answers.best))
    return answers.probabilities[:, list(answers.classes).index(label)]


def library_risks(stream: Stream) -> np.ndarray:
    """In steps of 50 rows: learn every label that has come, and then predict the step."""
    model = sb.AdaptiveBayes()
    rare_class = stream.rare_class
    risks = []
    receipts: list[bytes | None] = []
    learned = 0
    for first in range(0, len(stream.rows), STEP):
        known = int(np.searchsorted(stream.times, stream.times[first] - stream.delay, "right"))
        due = slice(learned, known)
        model.process(stream.rows[due], stream.labels[due], False, receipts=receipts[due])
        learned = known
        rows = stream.rows[first : first + STEP]
        answers = model.process(rows, [None] * len(rows), receipts=[None] * len(rows))
        receipts += answers.receipts or ()
        risks.append(risks_of(answers, rare_class))
    return np.concatenate(risks)
