"""The last stage: learn and score the late labels that have met their events."""

from collections import Counter

from msgspec.structs import replace

from consumers.worker.columns import pick
from consumers.worker.join import Matches
from consumers.worker.models import learning
from consumers.worker.models.lineup import Lineup
from consumers.worker.observer import Observer
from consumers.worker.stages import receipts
from consumers.worker.state.records import Examples


def learn(matches: Matches, lineup: Lineup, observer: Observer) -> Counter[str]:
    """Returns the drops: a row that passed once can be refused here, by a limit since met."""
    remembered = lineup.not_forgotten(matches.events)
    forgotten = len(matches.events) - len(remembered)
    matches = Matches._make(pick(column, remembered) for column in matches)
    if not matches.events:
        return Counter(forgotten=forgotten)
    rows = [event.features for event in matches.events]
    weights = [event.weight for event in matches.events]
    examples = Examples(
        rows,
        matches.labels,
        predict=False,
        receipts=receipts.of(matches.events, lineup.champion),
        weights=weights if max(weights) > 1 else None,
    )
    kept = lineup.champion.learn(examples)
    examples = learning.take(examples, kept)
    events = pick(matches.events, kept)
    for model in lineup.challengers.values():
        if model is not lineup.champion:
            model.learn(replace(examples, receipts=receipts.of(events, model)))
    scorecards = [event.scorecard for event in events]
    delays = [delay for delay in pick(matches.delays, kept) if delay is not None]
    observer.labelled(examples.rows, examples.labels, scorecards, delays, examples.weights)
    return Counter(forgotten=forgotten, refused=len(rows) - len(kept))
