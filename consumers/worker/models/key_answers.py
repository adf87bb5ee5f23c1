"""The answers of many keys' models, as one batch."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

import streambayes as sb
from consumers.worker.models.learning import Answered, Part


def gathered(answered: Answered) -> Answered:
    """Keys that have the same classes form one part, since each part has a cost of its own."""
    by_classes = defaultdict(list)
    keyed: Any = answered.answers
    for _, rows, answers in keyed:
        classes = answers.classes
        by_classes[(*classes, *map(type, classes))].append((rows, answers))  # 1 is not True
    parts = [_concatenated(alike) for alike in by_classes.values()]
    return answered._replace(answers=_together(parts, len(answered.kept)), parts=parts)


def decisions_together(parts: Sequence[Part], decisions: Sequence[sb.Decisions]) -> sb.Decisions:
    """Over the options of all parts, for scoring."""
    options = list(dict.fromkeys(option for each in decisions for option in each.options))
    count = sum(len(part.rows) for part in parts)
    risks = np.full((count, len(options)), np.inf)
    best = np.full(count, -1)
    for part, each in zip(parts, decisions, strict=True):
        columns = np.array([*map(options.index, each.options), -1])
        risks[np.ix_(np.array(part.rows), columns[:-1])] = each.risks
        best[part.rows] = columns[each.best]
    return sb.Decisions(options, risks, best)


def _concatenated(alike: list[tuple[Any, sb.Answers]]) -> Part:
    rows, answers = zip(*alike, strict=True)
    classes, probabilities, known, best, receipts = zip(*answers, strict=True)
    whole = sb.Answers(
        classes[0], np.concatenate(probabilities), np.concatenate(known), np.concatenate(best)
    )
    if receipts[0] is not None:
        whole = whole._replace(receipts=list(chain.from_iterable(receipts)))
    return Part(np.concatenate(rows).tolist(), whole)


def _together(parts: Sequence[Part], count: int) -> sb.Answers:
    """Over the classes of all parts, for scoring. Another key's class gets 0."""
    classes = list(dict.fromkeys(label for part in parts for label in part.answers.classes))
    positions = {label: position for position, label in enumerate(classes)}
    probabilities = np.zeros((count, len(classes)))
    best = np.full(count, -1)
    receipts = np.full(count, None)
    for rows, answers in parts:
        columns = np.array([*map(positions.get, answers.classes), -1])
        probabilities[np.ix_(np.array(rows), columns[:-1])] = answers.probabilities
        best[rows] = columns[answers.best]
        receipts[rows] = np.array(answers.receipts, object)
    known = np.where(best >= 0, len(classes), 0)
    return sb.Answers(
        classes, probabilities, known, best, receipts.tolist() if receipts.any() else None
    )
