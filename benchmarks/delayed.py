"""AdaptiveBayes beside refitted LightGBM and Vowpal Wabbit, when labels come late."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from river import naive_bayes
from sklearn.metrics import average_precision_score

import streambayes as sb
from benchmarks import data, delayed_peers
from benchmarks.measure import print_table

TABULAR = [
    "adult", "airlines_2007", "amazon_access", "bank_marketing", "connect4", "covtype", "elec2",
    "fraud_handbook", "gmsc", "hotel_bookings", "insects_gradual", "maintenance_ai4i", "rialto",
    "weather",
]  # fmt: skip
TEXT = ["airline_tweets", "banking77"]
STEP = 50
DAY = 86_400
Learner = Callable[[pd.DataFrame, np.ndarray, np.ndarray], np.ndarray]
"""Gives each row's probabilities, if row i is predicted when `known[i]` labels have come."""


def load(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    folder = "streams" if name in data.STREAMS else "delayed"
    frame = pd.read_csv(data.path(f"{folder}/{name}.csv.gz"), low_memory=False)
    return frame.drop(columns="label"), pd.factorize(frame["label"])[0]


def delayed(rows: int, delay: int) -> np.ndarray:
    return np.maximum(np.arange(rows) // STEP * STEP - delay, 0)


def adaptive(x: pd.DataFrame, y: np.ndarray, known: np.ndarray) -> np.ndarray:
    """One batch, in which each row comes once to be predicted and once more to be learned."""
    rows = np.arange(len(y))
    turns = np.concatenate([2 * rows + 1, 2 * np.searchsorted(known, rows, "right")])
    order = np.argsort(turns, kind="stable")[: len(y) + known[-1]]
    asked = order < len(y)
    order %= len(y)
    answers = sb.AdaptiveBayes().process(x.iloc[order], y[order], predict=asked, w=1.0 * ~asked)
    probabilities = np.zeros((len(y), y.max() + 1))
    probabilities[:, answers.classes] = answers.probabilities[asked]
    probabilities[answers.known[asked] == 0] = 1 / (y.max() + 1)  # no label has come yet
    return probabilities


def scores(probabilities: np.ndarray, y: np.ndarray, first: int) -> dict[str, float]:
    probabilities, y = probabilities[first:], y[first:]
    shares = np.bincount(y) / len(y)
    entropy = -sum(share * np.log(share) for share in shares if share)
    loss = -np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-6)).mean()
    rare = shares.argmin()
    is_binary = probabilities.shape[1] == 2
    precision = average_precision_score(y == rare, probabilities[:, rare]) if is_binary else np.nan
    accuracy = (probabilities.argmax(axis=1) == y).mean()
    return {"skill": 100 * (1 - loss / entropy), "AP": 100 * precision, "accuracy": 100 * accuracy}


def run(learner: Learner, x: pd.DataFrame, y: np.ndarray, known: np.ndarray) -> dict[str, float]:
    started = time.process_time()
    probabilities = learner(x, y, known)
    cost = (time.process_time() - started) / len(y) * 1e6
    return scores(probabilities, y, len(y) // 10) | {"us": cost}


def show(title: str, table: pd.DataFrame) -> None:
    means = {
        name: np.exp(np.log(column).mean()) if name.endswith("us") else column.mean()
        for name, column in table.items()
    }
    table.loc["mean"] = means
    print_table(
        title,
        ["stream", *table.columns],
        (
            [name, *(None if np.isnan(v) else f"{v:.1f}" for v in row)]
            for name, row in table.iterrows()
        ),
    )


def beside_peers() -> None:
    learners = {
        "ours": adaptive,
        "LightGBM": delayed_peers.lightgbm,
        "VW": delayed_peers.vowpal_wabbit,
    }
    for names, shown in ((TABULAR, ("skill", "AP", "us")), (TEXT, ("skill", "accuracy", "us"))):
        table = {}
        for name in names:
            x, y = load(name)
            known = delayed(len(y), len(y) // 50)
            found = {
                model: run(learner, x, y, known)
                for model, learner in learners.items()
                if names is TABULAR or model != "LightGBM"
            }
            peers = [each["skill"] for model, each in found.items() if model != "ours"]
            table[name] = {f"{m} {score}": found[m][score] for score in shown for m in found}
            table[name]["lead"] = found["ours"]["skill"] - max(peers)
        show("Labels 2% of the stream late.", pd.DataFrame(table).T)


def other_delays() -> None:
    table = {}
    for name in TABULAR + TEXT:
        x, y = load(name)
        rows = len(y)
        table[name] = {
            f"{percent}%": run(adaptive, x, y, delayed(rows, rows * percent // 100))["skill"]
            for percent in (0, 5, 10)
        }
        if name in TABULAR:
            cut = rows * 7 // 10
            known = np.where(np.arange(rows) < cut, 0, cut)
            for model, learner in (("ours", adaptive), ("LightGBM", delayed_peers.lightgbm)):
                table[name][f"{model}, trained once"] = scores(learner(x, y, known), y, cut)[
                    "skill"
                ]
    show(
        "Skill at other delays, and on the last 30% after learning the rest.", pd.DataFrame(table).T
    )


def week() -> None:
    x, y = load("fraud_handbook")
    day = (x.pop("timestamp") // DAY).to_numpy()
    known = np.searchsorted(day, day - 8, "right")
    found = scores(adaptive(x, y, known), y, np.searchsorted(day, day[0] + 21))
    print(f"\nfraud_handbook a week late: AP {found['AP']:.1f}, skill {found['skill']:.1f}.")


def one_row_at_a_time(model: object, rows: list, y: list, delay: int) -> tuple[float, float]:
    """CPU time: the mean for a row in microseconds, and the slowest call in milliseconds."""
    slowest = 0.0
    started = time.process_time()
    for i, row in enumerate(rows):
        before = time.thread_time()
        model.predict_proba_one(row)
        between = time.thread_time()
        if i >= delay:
            model.learn_one(rows[i - delay], y[i - delay])
        slowest = max(slowest, between - before, time.thread_time() - between)
    return (time.process_time() - started) / len(rows) * 1e6, slowest * 1e3


def beside_river() -> None:
    table = {}
    for name in TABULAR:
        x, y = load(name)
        rows = x.astype(object).where(x.notna(), None).to_dict("records")
        ours, slowest = one_row_at_a_time(sb.AdaptiveBayes(), rows, y.tolist(), len(y) // 50)
        coded = x[:3000].apply(
            lambda column: column if column.dtype.kind in "if" else pd.factorize(column)[0]
        )
        numbers = coded.fillna(0).to_dict("records")
        theirs, _ = one_row_at_a_time(naive_bayes.GaussianNB(), numbers, y.tolist(), 60)
        table[name] = {"ours us": ours, "GaussianNB us": theirs, "slowest call, ms": slowest}
    show("One row at a time, labels late.", pd.DataFrame(table).T)


def main() -> None:
    sb.AdaptiveBayes().warm_up()
    week()
    beside_river()
    beside_peers()
    other_delays()


if __name__ == "__main__":
    main()
