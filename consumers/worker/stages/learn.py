"""The last stage: learn and score the late labels that have met their events."""

from collections import Counter

from consumers.worker.columns import pick
from consumers.worker.join import Matches
from consumers.worker.models import learning
from consumers.worker.models.lineup import Lineup
from consumers.worker.observer import Observer
from consumers.worker.state.records import Examples


def learn(matches: Matches, lineup: Lineup, observer: Observer) -> Counter[str]:
    """Returns the drops: a row that passed once can be refused here, by a limit since met."""
    if not matches.events:
        return Counter()
    rows = [event.features for event in matches.events]
    weights = [event.weight for event in matches.events]
    is_sample = max(weights) > 1
    examples = Examples(rows, matches.labels, predict=False, weights=weights if is_sample else None)
    kept = lineup.champion.learn(examples)
    examples = learning.take(examples, kept)
    for model in lineup.challengers.values():
        if model is not lineup.champion:
            model.learn(examples)
    scorecards = [event.scorecard for event in pick(matches.events, kept)]
    delays = [delay for delay in pick(matches.delays, kept) if delay is not None]
    observer.labelled(examples.rows, examples.labels, scorecards, delays, examples.weights)
    return Counter(refused=len(rows) - len(kept))
