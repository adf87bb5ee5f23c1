"""One model from many shards."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping

import zstandard

import streambayes as sb
from consumers.errors import UserError
from consumers.settings import Settings
from consumers.worker.shard import replay
from consumers.worker.state import Board, Ledger, Snapshot

FIRST_SEAT = "events-0"
MERGE_TIME_SHARE = 0.1


def merged(models: Iterable[sb.BayesClassifier]) -> sb.BayesClassifier:
    """The first model itself, unless another has learned something."""
    first, *others = models
    others = [model for model in others if model.classes]
    return first.merge(*others) if others else first


def load_snapshot(settings: Settings, snapshot: Snapshot) -> sb.BayesClassifier:
    try:
        return sb.from_bytes(zstandard.decompress(snapshot.data))
    except sb.ModelFileError as error:
        raise UserError(
            f"cannot read the model in topic '{settings.internal_topics.models}' ({error}); "
            "run the release that wrote it, or use a new kafka.group"
        ) from None


def load_shard(settings: Settings, seat: str, board: Board, ledger: Ledger) -> sb.BayesClassifier:
    """A seat's shard as of its last commit."""
    snapshot = board.snapshots[seat]
    model = load_snapshot(settings, snapshot)
    replay(model, snapshot.manifest, ledger.journals[seat])
    return model


class Blueprint:
    """The configured model: what a new shard starts from, and what a stored one must match."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.empty = self._warm = settings.model.build()
        if path := settings.worker.warm_start:
            try:
                self._warm = sb.from_bytes(path.read_bytes())
            except (sb.ModelFileError, OSError) as error:
                raise UserError(f"worker.warm_start: cannot load {path}: {error}") from None
            self.empty = settings.model.build(kinds=self._warm._get_params()["kinds"])
            self._fit(self._warm, f"worker.warm_start ({path})", "use another file")

    def new_shard(self, seat: str) -> sb.BayesClassifier:
        """The warm start belongs to the first seat, which is how it is counted once."""
        return (self._warm if seat == FIRST_SEAT else self.empty).copy()

    def checked(self, model: sb.BayesClassifier) -> sb.BayesClassifier:
        group = f"the state of group '{self.settings.kafka.group}'"
        self._fit(model, group, "start afresh under a new kafka.group")
        return model

    def _fit(self, model: sb.BayesClassifier, holder: str, way_out: str) -> None:
        if type(model) is not type(self.empty) or model._get_params() != self.empty._get_params():
            raise UserError(
                f"[model] asks for {_signature(self.empty)}, but {holder} holds "
                f"{_signature(model)}; make [model] match it, or {way_out}"
            )


def _signature(model: sb.BayesClassifier) -> str:
    kind = next(name for name, cls in sb.MODELS.items() if type(model) is cls)
    arguments = ", ".join(f"{key}={value!r}" for key, value in model._get_params().items())
    return f'kind "{kind}" ({arguments})'


class SharedModel:
    """The worker's own shard, and `serving`: that shard merged with the others' snapshots.

    While no other shard has learned anything, the two are one object.
    """

    def __init__(self, blueprint: Blueprint, own: sb.BayesClassifier, seats: Iterable[str]) -> None:
        self.own = self.serving = own
        self.rule = blueprint.settings.model.decision_rule(own)
        self.seats = frozenset(seats)
        self._blueprint = blueprint
        self._peers: dict[str, tuple[Snapshot | None, sb.BayesClassifier]] = {}
        self._not_before = 0.0

    def refresh(self, snapshots: Mapping[str, Snapshot]) -> bool:
        """Merge again if another shard has changed. Says whether `serving` was replaced."""
        wanted = {seat: snapshots.get(seat) for seat in {FIRST_SEAT, *snapshots} - self.seats}
        stale = [s for s in wanted if s not in self._peers or self._peers[s][0] is not wanted[s]]
        began, began_cpu = time.monotonic(), time.thread_time()
        if began < self._not_before or (not stale and len(wanted) == len(self._peers)):
            return False
        self._peers |= {seat: (wanted[seat], self._load(seat, wanted[seat])) for seat in stale}
        self._peers = {seat: self._peers[seat] for seat in sorted(wanted)}
        self.serving = merged([self.own, *(model for _, model in self._peers.values())])
        self.rule = self._blueprint.settings.model.decision_rule(self.serving)
        self._not_before = began + (time.thread_time() - began_cpu) / MERGE_TIME_SHARE
        return True

    def _load(self, seat: str, snapshot: Snapshot | None) -> sb.BayesClassifier:
        if snapshot is None:
            return self._blueprint.new_shard(seat)
        return self._blueprint.checked(load_snapshot(self._blueprint.settings, snapshot))
