"""One model from many shards."""

import time
from collections.abc import Sequence
from typing import Any

import streambayes as sb
from consumers.settings import ModelSettings
from consumers.worker.models import learning, stored
from consumers.worker.models.definition import Definition
from consumers.worker.models.learning import Answered
from consumers.worker.models.served import ServedModel
from consumers.worker.models.shard import Shard, merged
from consumers.worker.models.shard_store import ShardStore
from consumers.worker.state.group import GroupState, Snapshot
from consumers.worker.state.keys import FIRST_TASK
from consumers.worker.state.records import Examples, Summary

MERGE_TIME_SHARE = 0.1


class SharedModel:
    """The worker's own shard, and `serving`: that shard merged with the others' snapshots.

    While no other shard has learned anything, the two are one object.
    """

    def __init__(self, definition: Definition, stores: Sequence[ShardStore], shared: bool) -> None:
        """Folds the shards of all owned tasks into the first, so that none lingers and goes stale.

        A standby has no stores.
        """
        self.definition = definition
        self.stores = list(stores[:1])
        self._tasks = {store.id.task for store in stores}
        absorbed = [store for store in stores[1:] if store.snapshot]
        shards = [self._restore(store) for store in (*self.stores, *absorbed)]
        self._own = merged(shards or [Shard(definition.empty.copy())])
        self.serving = self._own.model
        for store in self.stores:
            store.start(self._dump, shared, absorbed)
            store.snapshot_now()
        self._peers: dict[str, tuple[Snapshot | None, Shard]] = {}
        self._next_merge_time = 0.0

    @property
    def labels(self) -> float:
        return stored.labels_in(self.serving)

    def predict(self, rows: list[Any], labels: list[Any]) -> Answered:
        answered = learning.predict(self.serving, rows, labels)
        self._keep(learning.learned_in(answered, rows, predicted=self.serving is self._own.model))
        return answered

    def learn(self, examples: Examples) -> Sequence[int]:
        kept = learning.learn(self.serving, examples)
        self._keep(learning.take(examples, kept))
        return kept

    def refresh(self, group: GroupState) -> bool:
        """Merge again if another shard has changed."""
        began = time.monotonic()
        began_cpu = time.thread_time()
        if began < self._next_merge_time:
            return False
        snapshots = group.snapshots_of(self.definition.name)
        tasks = sorted({FIRST_TASK, *snapshots} - self._tasks)
        stale = [
            task
            for task in tasks
            if task not in self._peers or self._peers[task][0] is not snapshots.get(task)
        ]
        if not stale and len(tasks) == len(self._peers):
            return False
        for task in stale:
            self._peers[task] = (snapshots.get(task), self._load(task, snapshots.get(task)))
        self._peers = {task: self._peers[task] for task in tasks}
        self.serving = merged([self._own, *(shard for _, shard in self._peers.values())]).model
        self._next_merge_time = began + (time.thread_time() - began_cpu) / MERGE_TIME_SHARE
        return True

    def redefine(self, definition: Definition) -> None:
        self.definition = definition
        self._own.model = self.serving = definition.adopt(self._own.model)
        self._peers = {}
        self._next_merge_time = 0.0
        for store in self.stores:
            store.snapshot_now()

    def serve(self, settings: ModelSettings, version: int) -> ServedModel:
        return ServedModel(self.serving, settings.decision_rule(self.serving), version)

    def export(self) -> sb.BayesClassifier:
        return self._own.model

    def _keep(self, examples: Examples) -> None:
        """Put what `serving` has learned into the own shard and its journal."""
        if self._own.model is not self.serving:
            examples = learning.take(examples, learning.learn(self._own.model, examples))
        self._own.count(len(examples.rows))
        self.stores[0].learned(examples)

    def _dump(self) -> tuple[bytes, Summary]:
        return stored.pack(self._own.model), Summary(self._own.labels, self._own.clock)

    def _restore(self, store: ShardStore) -> Shard:
        shard = self._load(store.id.task, store.snapshot)
        for examples in store.journal.take_restored():
            shard.count(len(learning.learn(shard.model, examples)))
        return shard

    def _load(self, task: str, snapshot: Snapshot | None) -> Shard:
        """What the model starts from belongs to the first task, which is how it is counted once."""
        if snapshot is not None:
            model = self.definition.adopt(stored.unpack_classifier(snapshot.data))
            return Shard.restored(model, snapshot.manifest.summary)
        if task == FIRST_TASK:
            return Shard(stored.unpack_classifier(self.definition.start))
        return Shard(self.definition.empty.copy())
