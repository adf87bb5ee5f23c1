"""A model per key. A key belongs to a slot, whose owner alone learns it, so nothing is merged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

import streambayes as sb
from consumers.settings import ModelSettings
from consumers.worker.models import learning, stored
from consumers.worker.models.definition import Definition
from consumers.worker.models.key_answers import gathered
from consumers.worker.models.learning import Answered
from consumers.worker.models.routing import keys_of, slot_of_key, slot_task
from consumers.worker.models.served import ServedModel
from consumers.worker.models.shard_store import ShardStore
from consumers.worker.models.stored import KeyEntry, KeyTable
from consumers.worker.state.group import GroupState, Snapshot
from consumers.worker.state.records import Examples, Summary

CACHED_FOREIGN_MODELS = 100
NO_LIMIT = 1_000_000_000


class KeyedModel:
    """Each owned slot has a store. A key's model is unpacked when its first row comes."""

    def __init__(
        self,
        definition: Definition,
        stores: Sequence[ShardStore],
        group: GroupState,
        slots: int,
        max_keys: int = NO_LIMIT,
    ) -> None:
        assert definition.per
        self.definition = definition
        self.stores = list(stores)
        self._per = definition.per
        self._slots = slots
        self._max_keys = max_keys
        self._start = stored.unpack_table(definition.start)
        self._stores = {store.id.task: store for store in stores}
        self._tasks: dict[str, str] = {}  # of every owned key
        self._packed: dict[str, KeyEntry] = {}  # of those that have not learned since
        self._foreign: dict[str, Snapshot] = {}
        self._foreign_tables: dict[str, tuple[Snapshot | None, KeyTable, int]] = {}
        self._forgotten: dict[int, bytes] = {}
        self._version = 0  # up to which keys have been forgotten
        self._labels = 0.0

        snapshots = group.snapshots_of(definition.name)
        first = stored.unpack_table(snapshots[min(snapshots)].data) if snapshots else self._start
        template = definition.adopt(stored.unpack_classifier(first.template))
        self._live = sb.PerKey(template, self._per, NO_LIMIT)
        for store in stores:
            self._restore(store, group)
        self._version = max(group.forgotten, default=0)
        self.refresh(group)

    @property
    def labels(self) -> float:
        return self._labels + sum(summary.labels for summary in self._foreign_summaries())

    def predict(self, rows: list[Any], labels: list[Any]) -> Answered:
        keys = self._prepare(rows)
        answered = learning.predict(self._live, rows, labels)
        answered = gathered(answered)
        learned_keys = [key for key, y in zip(keys, answered.labels, strict=True) if y is not None]
        self._keep(learning.learned_in(answered, rows, predicted=True), learned_keys)
        return answered

    def learn(self, examples: Examples) -> Sequence[int]:
        keys = self._prepare(examples.rows)
        kept = learning.learn(self._live, examples)
        self._keep(learning.take(examples, kept), [keys[number] for number in kept])
        return kept

    def refresh(self, group: GroupState) -> bool:
        snapshots = group.snapshots_of(self.definition.name)
        self._foreign = {task: each for task, each in snapshots.items() if task not in self._stores}
        self._forgotten = dict(group.forgotten)
        for store in self.stores:
            self._forget(store, self._forgotten_since(self._version))
        self._version = max(self._forgotten, default=0)
        return False

    def redefine(self, definition: Definition) -> None:
        self.definition = definition
        live = sb.PerKey(definition.adopt(self._live.model), self._per, NO_LIMIT)
        for key in self._tasks:
            self._entry(key)
        self._live = live
        for store in self.stores:
            store.snapshot_now()

    def serve(self, settings: ModelSettings, version: int) -> ServedModel:
        rule = settings.decision_rule(self._live.model)
        return ServedModel(self._live, rule, version, self._model_for)

    def export(self) -> KeyTable:
        return self._table(self._tasks)

    def _restore(self, store: ShardStore, group: GroupState) -> None:
        task = store.id.task
        snapshot = store.snapshot
        table, version = self._stored_table(task, snapshot)
        self._packed |= table.entries
        self._tasks |= dict.fromkeys(table.entries, task)
        self._labels += stored.labels_in(table)
        journalled = 0
        for examples in store.journal.take_restored():
            keys = self._unpack(examples.rows)
            learning.learn(self._live, examples)
            self._note(examples, keys)
            journalled += len(keys)
        store.start(partial(self._dump, task), shared=False, journalled=journalled)
        if snapshot is None:
            store.snapshot_now()
        self._forgotten = dict(group.forgotten)
        self._forget(store, self._forgotten_since(version))

    def _stored_table(self, task: str, snapshot: Snapshot | None) -> tuple[KeyTable, int]:
        """A slot's keys, and the version up to which forgotten ones are already left out."""
        if snapshot and snapshot.manifest.summary:
            return stored.unpack_table(snapshot.data), snapshot.manifest.summary.version
        start = self._start
        entries = {key: each for key, each in start.entries.items() if self._task_of(key) == task}
        return KeyTable(start.per, start.template, entries), self.definition.version

    def _task_of(self, key: str) -> str:
        return slot_task(slot_of_key(key, self._slots))

    def _prepare(self, rows: Sequence[Any]) -> list[Any]:
        """Unpack the rows' models, and leave room for as many new keys as the group may have."""
        keys = self._unpack(rows)
        known = len(self._tasks) + sum(summary.keys for summary in self._foreign_summaries())
        self._live.max_keys = len(self._live.models) + max(0, self._max_keys - known)
        return keys

    def _unpack(self, rows: Sequence[Any]) -> list[Any]:
        keys: list[Any] = keys_of(rows, self._per)
        models = self._live.models
        if len(models) < len(self._tasks):
            for key in self._packed.keys() & keys:
                if key not in models:
                    models[key] = self._unpacked(self._packed[key].data)
        return keys

    def _unpacked(self, data: bytes) -> sb.BayesClassifier:
        return stored.like(self._live.model, stored.unpack_classifier(data))

    def _note(self, examples: Examples, keys: list[str]) -> None:
        self._labels += len(keys) if examples.weights is None else sum(examples.weights)
        for key in set(keys):
            self._packed.pop(key, None)
            if key not in self._tasks:
                self._tasks[key] = self._task_of(key)

    def _keep(self, examples: Examples, keys: list[str]) -> None:
        self._note(examples, keys)
        by_task = defaultdict(list)
        for number, task in enumerate(map(self._tasks.__getitem__, keys)):
            by_task[task].append(number)
        for task, numbers in by_task.items():
            self._stores[task].learned(learning.take(examples, numbers))

    def _forgotten_since(self, version: int) -> set[bytes]:
        return {digest for at, digest in self._forgotten.items() if at > version}

    def _forget(self, store: ShardStore, digests: set[bytes]) -> None:
        """The snapshot goes into the next commit, so no later label can be forgotten with them."""
        if not digests:
            return
        for key in self._keys_in(store.id.task):
            if stored.digest(key) in digests:
                self._labels -= self._entry(key).labels
                self._live.models.pop(key, None)
                del self._packed[key], self._tasks[key]
        store.snapshot_now()

    def _keys_in(self, task: str) -> list[str]:
        return [key for key, owner in self._tasks.items() if owner == task]

    def _entry(self, key: str) -> KeyEntry:
        if key not in self._packed:
            self._packed[key] = stored.entry_of(self._live.models[key])
        return self._packed[key]

    def _table(self, keys: Iterable[str]) -> KeyTable:
        entries = {key: self._entry(key) for key in keys}
        return KeyTable(self._per, stored.pack(self._live.model), entries)

    def _dump(self, task: str) -> tuple[bytes, Summary]:
        table = self._table(self._keys_in(task))
        labels = round(stored.labels_in(table))
        summary = Summary(labels, per=self._per, keys=len(table.entries), version=self._version)
        return stored.pack(table), summary

    def _foreign_summaries(self) -> list[Summary]:
        return [each.manifest.summary for each in self._foreign.values() if each.manifest.summary]

    def _model_for(self, row: Any) -> sb.BayesClassifier:
        """For any thread. Another worker's key is as of its slot's last snapshot."""
        key = self._live.key_of(row)
        task = self._task_of(key)
        if task in self._stores:
            entry = self._packed.get(key)
            if (model := self._live.models.find(key)) is not None:
                return model
        else:
            entry = self._foreign_entry(task, key)
        return self._live.model if entry is None else _cached(entry.data, self._live.model)

    def _foreign_entry(self, task: str, key: str) -> KeyEntry | None:
        snapshot = self._foreign.get(task)
        cached = self._foreign_tables.get(task)
        if cached is None or cached[0] is not snapshot:
            cached = self._foreign_tables[task] = (snapshot, *self._stored_table(task, snapshot))
        _, table, version = cached
        forgotten = stored.digest(key) in self._forgotten_since(version)
        return None if forgotten else table.entries.get(key)


@lru_cache(CACHED_FOREIGN_MODELS)
def _cached(data: bytes, template: sb.BayesClassifier) -> sb.BayesClassifier:
    return stored.like(template, stored.unpack_classifier(data))
