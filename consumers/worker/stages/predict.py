"""The second stage: answer the events. A label that came with its event is learned at once.

With a default label it is not: the event waits in the join, as those without a label do.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import streambayes as sb
from consumers.messages import Events, Rejection, encode_predictions
from consumers.settings import Settings
from consumers.worker.columns import pick
from consumers.worker.join import Arrivals, PendingEvent
from consumers.worker.models.key_answers import decisions_together
from consumers.worker.models.learning import Answered
from consumers.worker.models.lineup import Lineup
from consumers.worker.models.served import ServedModel
from consumers.worker.observer import Observer
from consumers.worker.stages import receipts
from consumers.worker.stages.decode import DeadLetter, Messages
from consumers.worker.stages.labels import unlisted
from consumers.worker.stages.wait import join_ids, risks


@dataclass
class Predicted:
    positions: list[int] = field(default_factory=list)  # of the answered events' messages
    ids: list[Any] = field(default_factory=list)
    predictions: list[bytes] = field(default_factory=list)
    pending: Arrivals = field(default_factory=Arrivals)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    drops: Counter[str] = field(default_factory=Counter)


def predict(
    messages: Messages, events: Events, lineup: Lineup, observer: Observer, settings: Settings
) -> Predicted:
    result = Predicted()
    if not events.features:
        return result
    allowed = list(events.labels)
    for number in unlisted(allowed, settings.model.classes):
        allowed[number] = None
    default_label = settings.join.default_label
    all_wait = default_label is not None
    answered = lineup.champion.predict(
        events.features, [None] * len(allowed) if all_wait else allowed
    )
    refused = answered.refused_rows.items()
    result.dead_letters = messages.dead_letters(
        {events.positions[number]: Rejection("bad_row", why) for number, why in refused}
    )
    if not answered.kept:
        return result

    result.positions = pick(events.positions, answered.kept)
    result.ids = pick(events.ids, answered.kept)
    rows = pick(events.features, answered.kept)
    given_labels = pick(events.labels, answered.kept)
    labels = pick(answered.labels, answered.kept)
    unlabelled = given_labels.count(None)
    usable_labels = pick(allowed, answered.kept) if all_wait else labels
    result.drops["refused_label"] = usable_labels.count(None) - unlabelled

    served = lineup.served
    copied = events.copied and pick(events.copied, answered.kept)
    result.predictions, decisions = _encode(served, answered, result.ids, rows, copied)

    waits = all_wait or ((settings.awaits_labels or events.await_labels) and unlabelled > 0)
    will_be_scored = waits or unlabelled < len(rows)
    challengers = _ask_challengers(lineup, rows, labels, answered) if will_be_scored else {}
    scorecards = observer.predicted(
        rows, labels, answered.answers, decisions, challengers=challengers, receipts=waits
    )
    if waits:
        held = usable_labels if all_wait else given_labels
        ids = join_ids(messages, result.positions, result.ids, held, settings)
        unlearned = [
            n for n, y in enumerate(given_labels) if y is None or (all_wait and held[n] is not None)
        ]
        waiting = [n for n in unlearned if ids[n] is not None]
        result.drops["no_id"] = len(unlearned) - len(waiting)
        risk = risks(answered.answers, default_label)
        version = served.version if settings.model.per else 0
        pending = [
            PendingEvent(rows[n], scorecards[n], risk=risk[n], label=held[n], version=version)
            for n in waiting
        ]
        receipts.attach(pending, waiting, lineup, answered.answers, challengers)
        times = messages.event_times(pick(result.positions, waiting))
        result.pending = Arrivals(pick(ids, waiting), times, pending)
    return result


def _encode(
    served: ServedModel, answered: Answered, ids: list[Any], rows: list[Any], copied: Any
) -> tuple[list[bytes], sb.Decisions | None]:
    """The predictions, and the decisions in them. No key's prediction names another's classes."""
    rule = served.rule
    if answered.parts is None:
        decisions = rule.decide(answered.answers, rows) if rule else None
        encoded = encode_predictions(ids, answered.answers, decisions, served.version, copied)
        return encoded, decisions
    predictions = [b""] * len(rows)
    decided = []
    for numbers, answers in answered.parts:
        decisions = rule.decide(answers, [rows[n] for n in numbers]) if rule else None
        part_ids = [ids[n] for n in numbers]
        part_copied = copied and [copied[n] for n in numbers]
        encoded = encode_predictions(part_ids, answers, decisions, served.version, part_copied)
        for number, prediction in zip(numbers, encoded, strict=True):
            predictions[number] = prediction
        if decisions:
            decided.append(decisions)
    return predictions, decisions_together(answered.parts, decided) if rule else None


def _ask_challengers(
    lineup: Lineup, rows: list[Any], labels: list[Any], champion: Answered
) -> dict[str, sb.Answers]:
    answers = {}
    for title, model in lineup.challengers.items():
        if model is lineup.champion:
            answers[title] = champion.answers
        else:
            answered = model.predict(rows, labels)
            answers[title] = _spread(answered.answers, answered.kept, len(rows))
    return answers


def _spread(answers: sb.Answers, kept: Sequence[int], rows: int) -> sb.Answers:
    """With no answer for the rows left out: a challenger's `kinds` may refuse some."""
    if len(kept) == rows:
        return answers
    numbers = np.array(kept, int)
    probabilities = np.zeros((rows, len(answers.classes)))
    probabilities[numbers] = answers.probabilities
    known = np.zeros(rows, int)
    known[numbers] = answers.known
    best = np.full(rows, -1)
    best[numbers] = answers.best
    by_row = dict(zip(kept, answers.receipts or (), strict=False))
    return sb.Answers(
        answers.classes, probabilities, known, best, list(map(by_row.get, range(rows)))
    )
