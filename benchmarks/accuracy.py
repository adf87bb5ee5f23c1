"""Accuracy on real streams beside MOA's recorded results, and cross-validated on the UCI sets."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import streambayes as sb
from benchmarks import data
from benchmarks.measure import print_table

BLOCK = 100
PEERS = {"previous-label": "previous label", "moa-nb": "MOA NB", "moa-arf": "ARF", "moa-srp": "SRP"}
FOLDED: dict[str, Callable[[], sb.BayesClassifier]] = {
    "plain": sb.NaiveBayes,
    "accuracy weights": sb.WeightedNaiveBayes,
    "likelihood weights": partial(sb.WeightedNaiveBayes, weighting="likelihood"),
    "Gaussian": sb.GaussianBayes,
    "AdaptiveBayes": sb.AdaptiveBayes,
}


def _split(frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The features, and the labels numbered in order of appearance, as the models number them."""
    return frame.drop(columns="label"), pd.factorize(frame["label"])[0]


def _late(x: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """The probabilities when a block of rows is predicted, and only then learned."""
    blocks = [np.arange(first, min(first + BLOCK, len(y))) for first in range(0, len(y), BLOCK)]
    order = np.concatenate([np.tile(block, 2) for block in blocks])
    asked = np.concatenate([np.repeat([True, False], len(block)) for block in blocks])
    answers = sb.AdaptiveBayes().process(x.iloc[order], y[order], predict=asked, w=1.0 * ~asked)
    return answers.probabilities[asked]


def _report(protocol: str, answers: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """No answer is a row of zeros, so counts as the first label, as it does for the peers."""
    table = data.baselines().pivot(index="stream", columns="model", values=protocol)[list(PEERS)]
    sure_right = []
    for name, (probabilities, y) in answers.items():
        right, truth = probabilities.argmax(axis=1) == y, probabilities[np.arange(len(y)), y]
        table.loc[name, "ours"] = 100 * right.mean()
        table.loc[name, "loss"] = -np.log(np.maximum(truth, 1e-15)).mean()
        sure_right.append(right[probabilities.max(axis=1) > 0.99])
    table.insert(5, "lead", table["ours"] - table[["moa-arf", "moa-srp"]].max(axis=1))
    ahead, sure = (table["lead"] > 0).sum(), np.concatenate(sure_right)
    table.loc["mean"] = table.mean()
    print_table(
        f"Accuracy in percent, protocol `{protocol}`. Ahead of both ensembles on {ahead} of "
        f"{len(answers)}. Of {len(sure):,} answers over 99%, {sure.mean():.2%} are right.",
        ["stream", *PEERS.values(), "AdaptiveBayes", "lead", "log loss"],
        ([name, *(f"{value:.2f}" for value in row)] for name, row in table.iterrows()),
    )


def streams() -> None:
    immediate, late, costs = {}, {}, []
    for name in data.STREAMS:
        x, y = _split(data.stream(name))
        late[name] = _late(x, y), y
        started = time.process_time()
        immediate[name] = sb.AdaptiveBayes().predict_learn_many(x, y).to_numpy(), y
        costs.append((time.process_time() - started) / len(y) * 1e6)
    _report("immediate", immediate)
    _report("late", late)
    print(f"\nAdaptiveBayes: {np.exp(np.log(costs).mean()):.1f} CPU us a row (geometric mean).")


def _cross_validate(make: Callable[[], sb.BayesClassifier], frame: pd.DataFrame) -> float:
    x, y = _split(frame)
    right = 0
    for train, test in KFold(10).split(x):
        model = make()
        model.learn_many(x.iloc[train], y[train])
        right += (model.predict_many(x.iloc[test]) == y[test]).sum()
    return 100 * right / len(y)


def uci() -> None:
    frames = {name: data.uci(name) for name in data.UCI}
    table = pd.DataFrame(
        {
            model: {name: _cross_validate(make, frame) for name, frame in frames.items()}
            for model, make in FOLDED.items()
        }
    )
    gains = table.sub(table["plain"], axis=0).iloc[:, 1:]
    table.loc["mean"] = table.mean()
    record = [f"{(gain > 0).sum()} / {(gain < 0).sum()}" for _, gain in gains.items()]
    print_table(
        "Accuracy in percent, in 10-fold cross-validation with one pass over each training set.",
        ["set", *FOLDED],
        [
            *([name, *(f"{value:.1f}" for value in row)] for name, row in table.iterrows()),
            ["wins / losses against plain", None, *record],
            ["median gain", None, *(f"{gain:+.1f}" for gain in gains.median())],
        ],
    )


def main() -> None:
    streams()
    uci()


if __name__ == "__main__":
    main()
