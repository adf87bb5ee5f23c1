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
from consumers.worker.models.learning import Answered
from consumers.worker.models.lineup import Lineup
from consumers.worker.observer import Observer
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
    decisions = served.rule.decide(answered.answers, rows) if served.rule else None
    copied = events.copied and pick(events.copied, answered.kept)
    result.predictions = encode_predictions(result.ids, answered.answers, decisions, copied=copied)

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
        result.pending = Arrivals(
            pick(ids, waiting),
            messages.event_times(pick(result.positions, waiting)),
            [PendingEvent(rows[n], scorecards[n], risk=risk[n], label=held[n]) for n in waiting],
        )
    return result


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
    return sb.Answers(answers.classes, probabilities, known, best)
