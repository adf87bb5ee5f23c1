"""A model per key. A key belongs to a slot, whose owner alone learns it, so nothing is merged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import streambayes as sb
from consumers.settings import ModelSettings, Settings
from consumers.worker.models import learning, stored
from consumers.worker.models.definition import Definition
from consumers.worker.models.key_answers import gathered
from consumers.worker.models.key_models import KeyModels
from consumers.worker.models.learning import Answered
from consumers.worker.models.routing import keys_of, slot_of_key, slot_task
from consumers.worker.models.served import ServedModel
from consumers.worker.models.shard_store import ShardStore
from consumers.worker.models.stored import KeyEntry, KeyTable
from consumers.worker.state.group import GroupState, Snapshot
from consumers.worker.state.records import Examples, Summary
from consumers.worker.timer import Timer

SIZE_CHECK_SECONDS = 1.0


class KeyedModel:
    """Each owned slot has a store, whose snapshot is a `KeyTable`."""

    def __init__(
        self,
        settings: Settings,
        definition: Definition,
        stores: Sequence[ShardStore],
        group: GroupState,
        slots: int,
    ) -> None:
        assert definition.per
        self.definition = definition
        self.stores = list(stores)
        self._per = definition.per
        self._slots = slots
        self._max_keys = settings.model.max_keys
        self._max_bytes = settings.worker.max_unpacked_megabytes * 1e6
        self._size_check = Timer(SIZE_CHECK_SECONDS)
        self._is_shrinking = False
        self._stores = {store.id.task: store for store in stores}
        self._tasks: dict[str, str] = {}  # of every owned key
        self._labels = 0.0
        self._foreign: dict[str, Snapshot] = {}
        self._foreign_tables: dict[str, tuple[Snapshot | None, KeyTable, int]] = {}
        self._forgotten = dict(group.forgotten)

        snapshots = group.snapshots_of(definition.name)
        sample = stored.unpack_table(
            snapshots[min(snapshots)].data if snapshots else definition.start
        )
        self._models = KeyModels(definition.adopt(stored.classifier_of(sample)), self._per)
        for store in stores:
            self._restore(store)
        self.refresh(group)

    @property
    def labels(self) -> float:
        return self._labels + sum(summary.labels for summary in self._foreign_summaries())

    def predict(self, rows: list[Any], labels: list[Any]) -> Answered:
        keys = self._prepare(rows)
        answered = gathered(learning.predict(self._models.live, rows, labels))
        learned_keys = [key for key, y in zip(keys, answered.labels, strict=True) if y is not None]
        self._keep(learning.learned_in(answered, rows, predicted=True), learned_keys)
        return answered

    def learn(self, examples: Examples) -> Sequence[int]:
        keys = self._prepare(examples.rows)
        kept = learning.learn(self._models.live, examples)
        self._keep(learning.take(examples, kept), [keys[number] for number in kept])
        return kept

    def refresh(self, group: GroupState) -> bool:
        snapshots = group.snapshots_of(self.definition.name)
        self._foreign = {task: each for task, each in snapshots.items() if task not in self._stores}
        if len(group.forgotten) > len(self._forgotten):
            applied = max(self._forgotten, default=0)
            self._forgotten = dict(group.forgotten)
            for store in self.stores:
                self._forget(store, applied)
        if self._is_shrinking or self._size_check.due():
            self._is_shrinking = self._models.shrink(self._max_bytes)
        return False

    def redefine(self, definition: Definition) -> None:
        self.definition = definition
        template = definition.adopt(self._models.live.model)
        self._models = self._models.with_template(template, self._tasks)
        for store in self.stores:
            store.snapshot_now()

    def serve(self, settings: ModelSettings, version: int) -> ServedModel:
        live = self._models.live
        return ServedModel(live, settings.decision_rule(live.model), version, self._model_for)

    def export(self) -> KeyTable:
        return self._table(self._tasks)

    def _restore(self, store: ShardStore) -> None:
        task = store.id.task
        is_new = store.snapshot is None
        table, version = self._stored_table(task, store.snapshot)
        self._models.add(table.entries)
        self._tasks |= dict.fromkeys(table.entries, task)
        self._labels += stored.labels_in(table)
        journalled = 0
        for examples in store.journal.take_restored():
            keys: list[Any] = keys_of(examples.rows, self._per)
            self._models.unpack(set(keys))
            learning.learn(self._models.live, examples)
            self._note(examples, keys)
            journalled += len(keys)
        store.start(partial(self._dump, task), shared=False)
        store.resume(journalled, siblings=len(self.stores))
        if is_new:
            store.snapshot_now()
        self._forget(store, version)

    def _stored_table(self, task: str, snapshot: Snapshot | None) -> tuple[KeyTable, int]:
        """A slot's keys, and the version up to which forgotten ones are already left out."""
        if snapshot and snapshot.manifest.summary:
            return stored.unpack_table(snapshot.data), snapshot.manifest.summary.version
        start = stored.unpack_table(self.definition.start)
        entries = {key: each for key, each in start.entries.items() if self._task_of(key) == task}
        return KeyTable(start.per, start.template, entries), self.definition.version

    def _task_of(self, key: str) -> str:
        return slot_task(slot_of_key(key, self._slots))

    def _prepare(self, rows: Sequence[Any]) -> list[Any]:
        """Unpack the rows' models, and leave room for as many new keys as the group may have."""
        keys: list[Any] = keys_of(rows, self._per)
        self._models.unpack(set(keys))
        known = len(self._tasks) + sum(summary.keys for summary in self._foreign_summaries())
        live = self._models.live
        live.max_keys = len(live.models) + max(0, self._max_keys - known)
        return keys

    def _note(self, examples: Examples, keys: list[str]) -> None:
        self._labels += len(keys) if examples.weights is None else sum(examples.weights)
        distinct = set(keys)
        self._models.have_learned(distinct)
        self._tasks |= {key: self._task_of(key) for key in distinct if key not in self._tasks}

    def _keep(self, examples: Examples, keys: list[str]) -> None:
        self._note(examples, keys)
        by_task = defaultdict(list)
        for number, task in enumerate(map(self._tasks.__getitem__, keys)):
            by_task[task].append(number)
        for task, numbers in by_task.items():
            self._stores[task].learned(learning.take(examples, numbers))

    def _forgotten_since(self, version: int) -> set[bytes]:
        return {digest for at, digest in self._forgotten.items() if at > version}

    def _forget(self, store: ShardStore, since: int) -> None:
        """The snapshot goes into the next commit, so no later label can be forgotten with them."""
        digests = self._forgotten_since(since)
        if not digests:
            return
        for key in self._keys_in(store.id.task):
            if stored.digest(key) in digests:
                self._labels -= self._models.entry(key).labels
                self._models.remove(key)
                del self._tasks[key]
        store.snapshot_now()

    def _keys_in(self, task: str) -> list[str]:
        return [key for key, owner in self._tasks.items() if owner == task]

    def _table(self, keys: Iterable[str]) -> KeyTable:
        entries = {key: self._models.entry(key) for key in keys}
        return KeyTable(self._per, stored.pack(self._models.live.model), entries)

    def _dump(self, task: str) -> tuple[bytes, Summary]:
        table = self._table(self._keys_in(task))
        summary = Summary(
            labels=round(stored.labels_in(table)),
            per=self._per,
            keys=len(table.entries),
            version=max(self._forgotten, default=0),
        )
        return stored.pack(table), summary

    def _foreign_summaries(self) -> list[Summary]:
        return [each.manifest.summary for each in self._foreign.values() if each.manifest.summary]

    def _model_for(self, row: Any) -> sb.BayesClassifier:
        """For any thread. Another worker's key is as of its slot's last snapshot."""
        models = self._models
        key = models.live.key_of(row)
        task = self._task_of(key)
        found = models.find(key) if task in self._stores else self._foreign_entry(task, key)
        if isinstance(found, KeyEntry):
            return models.unpacked(found)
        return models.live.model if found is None else found

    def _foreign_entry(self, task: str, key: str) -> KeyEntry | None:
        snapshot = self._foreign.get(task)
        cached = self._foreign_tables.get(task)
        if cached is None or cached[0] is not snapshot:
            cached = self._foreign_tables[task] = (snapshot, *self._stored_table(task, snapshot))
        _, table, version = cached
        is_forgotten = stored.digest(key) in self._forgotten_since(version)
        return None if is_forgotten else table.entries.get(key)
