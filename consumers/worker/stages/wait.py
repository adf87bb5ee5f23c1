"""Which answered events go on to the join, and under what ids."""

from collections.abc import Sequence
from typing import Any

import streambayes as sb
from consumers.settings import Settings
from consumers.worker.stages.decode import Messages
from streambayes.inputs.values import class_key


def join_ids(
    messages: Messages,
    positions: Sequence[int],
    ids: list[Any],
    labels: Sequence[Any],
    settings: Settings,
) -> list[Any]:
    """With a default label, an event that has no id waits under its place in the topic.

    But if labels come by id on a topic of their own, its silence says nothing. It then stays None.
    """
    if settings.join.default_label is None or None not in ids:
        return ids
    ids = list(ids)
    for number, position in enumerate(positions):
        if ids[number] is None and (labels[number] is not None or not settings.topics.labels):
            ids[number] = f"{messages.partitions[position]}@{messages.offsets[position]}"
    return ids


def risks(answers: sb.Answers, default_label: Any) -> list[float]:
    """For each row, the probability that its label is not the default. 0 if that is unknown."""
    key = class_key(default_label)
    column = next((n for n, label in enumerate(answers.classes) if class_key(label) == key), None)
    if column is None:
        return [0.0] * len(answers.best)
    probabilities = answers.probabilities
    return (probabilities.sum(axis=1) - probabilities[:, column]).tolist()
