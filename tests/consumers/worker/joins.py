"""A join with no broker, whose changelog is a dict."""

from collections import Counter

from consumers.settings import Settings
from consumers.worker.join import Arrivals, Join, PendingEvent, clock


class LoneJoin:
    """It owns the only slot, and its one source has always been read to the end."""

    def __init__(self, **table):
        self.settings = Settings(kafka={"bootstrap_servers": "unused"}, join=table)
        self.changelog = {}
        self.learned = []  # features, label and weight
        self.drops = Counter()
        self.join = None
        self.restart()

    def restart(self):
        if self.join:
            self.commit()
        self.join = Join(self.settings, 1, [0])
        for key, value in self.changelog.items():
            self.join.apply(key, value)
        self.join.open()

    def commit(self):
        for output in self.join.take_changes():
            for key, value in zip(output.keys, output.values, strict=True):
                self.changelog.pop(key, None)
                if value is not None:
                    self.changelog[key] = value

    def events(self, ids, times, risks=None):
        """An event's features are its id."""
        risks = [0.0] * len(ids) if risks is None else risks
        contents = [PendingEvent(n, b"", risk=risk) for n, risk in zip(ids, risks, strict=True)]
        self._take(self.join.process([], Arrivals(ids, times, contents), Arrivals()))
        self.pass_time()

    def labels(self, ids, times, label="fraud"):
        self._take(self.join.process([], Arrivals(), Arrivals(ids, times, [label] * len(ids))))
        self.pass_time()

    def pass_time(self):
        self._take(self.join.expire({"source": clock.wall_time()}, ["source"]))
        while self.join.has_overdue:
            self._take(self.join.expire({}, ["source"]))

    def _take(self, joined):
        self.drops += joined.drops
        pairs = zip(joined.matches.events, joined.matches.labels, strict=True)
        self.learned += [(event.features, label, event.weight) for event, label in pairs]
