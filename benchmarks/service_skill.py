"""Skill with late labels: the service on one worker and on four, beside the library."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

import streambayes as sb
from benchmarks.measure import print_table
from benchmarks.scale_out import PARTITIONS, replay
from benchmarks.workers import start_workers, stream_events
from consumers.messages.predictions import json_keys
from tests.broker.server import Broker
from tests.consumers.worker.stage import Stage

STREAMS = ("weather", "elec2", "insects_gradual")
DELAY_SHARE = 0.02
UNSCORED_SHARE = 0.1
SECONDS = 90  # for a whole stream, so that the delay is well above the time of a commit


def skill(events: list[dict], probabilities: Sequence[dict[str, float]]) -> float:
    first = int(UNSCORED_SHARE * len(events))
    labels = [json_keys([event["label"]])[0] for event in events[first:]]
    given = [each.get(label, 0) for each, label in zip(probabilities[first:], labels, strict=True)]
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return 100 * (1 - np.log(np.maximum(given, 1e-6)).mean() / (shares @ np.log(shares)))


def in_the_library(events: list[dict], delay: int) -> float:
    model = sb.AdaptiveBayes()
    probabilities = []
    for number, event in enumerate(events):
        answer = model.predict_proba_one(event["features"])
        probabilities.append(dict(zip(json_keys(list(answer)), answer.values(), strict=True)))
        if number >= delay:
            model.learn_one(events[number - delay]["features"], events[number - delay]["label"])
    return skill(events, probabilities)


def in_the_service(address: str, events: list[dict], delay: int, workers: int) -> float:
    with closing(Stage(address, PARTITIONS, PARTITIONS)) as stage:
        start_workers(stage, workers)
        replay(stage, events, len(events) / SECONDS, delay)
        predictions = sorted(stage.predictions(), key=lambda prediction: prediction["id"])
    return skill(events, [prediction["probabilities"] for prediction in predictions])


def compare(address: str, name: str) -> list[Any]:
    events = stream_events(name)
    delay = int(DELAY_SHARE * len(events))
    served = [in_the_service(address, events, delay, workers) for workers in (1, 4)]
    return [name, float(in_the_library(events, delay)), *map(float, served)]


def main(streams: Sequence[str] = STREAMS) -> None:
    with Broker() as broker:
        print_table(
            f"Skill with labels {DELAY_SHARE:.0%} of the stream late, sent over {SECONDS} s.",
            ["Stream", "library", "1 worker", "4 workers"],
            (compare(broker.address, name) for name in streams),
        )


if __name__ == "__main__":
    main()
