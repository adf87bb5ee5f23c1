"""One model from many shards."""

import time
from collections.abc import Sequence
from typing import Any

import streambayes as sb
from consumers.worker.columns import pick
from consumers.worker.models import learning
from consumers.worker.models.definition import Definition
from consumers.worker.models.learning import Answered
from consumers.worker.models.loading import load_shard, merged, pack, unpack
from consumers.worker.models.shard import ShardStore
from consumers.worker.state.group import GroupState, Snapshot
from consumers.worker.state.keys import FIRST_TASK
from consumers.worker.state.records import Examples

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
        shards = [self._load_own(store) for store in (*self.stores, *absorbed)]
        self._own = merged(shards or [definition.empty])
        self.serving = self._own
        for store in self.stores:
            store.start(lambda: pack(self._own), shared, absorbed)
        self._peers: dict[str, tuple[Snapshot | None, sb.BayesClassifier]] = {}
        self._next_merge_time = 0.0

    def predict(self, rows: list[Any], labels: list[Any]) -> Answered:
        """Predict the rows, and learn those that have a label."""
        answered = learning.predict(self.serving, rows, labels)
        learned = answered.labels
        if None in learned:
            labelled: Sequence[int] = [n for n, label in enumerate(learned) if label is not None]
        else:
            labelled = range(len(rows))
        predicted_by_own = self.serving is self._own
        self._keep(Examples(pick(rows, labelled), pick(learned, labelled), predicted_by_own))
        return answered

    def learn(self, examples: Examples) -> Sequence[int]:
        """Learn late labels. Returns the numbers of the examples that were not refused."""
        kept = learning.learn(self.serving, examples)
        self._keep(learning.take(examples, kept))
        return kept

    def refresh(self, group: GroupState) -> bool:
        """Merge again if another shard has changed. Says whether `serving` was replaced."""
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
            self._peers[task] = (snapshots.get(task), self._load_peer(task, snapshots.get(task)))
        self._peers = {task: self._peers[task] for task in tasks}
        self.serving = merged([self._own, *(model for _, model in self._peers.values())])
        self._next_merge_time = began + (time.thread_time() - began_cpu) / MERGE_TIME_SHARE
        return True

    def _keep(self, examples: Examples) -> None:
        """Put what `serving` has learned into the own shard and its journal."""
        if self._own is not self.serving:
            examples = learning.take(examples, learning.learn(self._own, examples))
        self.stores[0].learned(examples)

    def _load_own(self, store: ShardStore) -> sb.BayesClassifier:
        shard = load_shard(store)
        if shard is None:
            return self.definition.new_shard(store.id.task)
        return self.definition.adopt(shard)

    def _load_peer(self, task: str, snapshot: Snapshot | None) -> sb.BayesClassifier:
        if snapshot is None:
            return self.definition.new_shard(task)
        return self.definition.adopt(unpack(snapshot.data))
