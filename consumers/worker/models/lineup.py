"""All the models that a worker runs: the served one, or champion, and its challengers."""

from collections.abc import Iterable, Iterator, Sequence

from consumers.errors import UserError
from consumers.kafka.client import Client
from consumers.settings import Settings
from consumers.worker.join import PendingEvent
from consumers.worker.models.definition import Definition
from consumers.worker.models.definitions import Definitions
from consumers.worker.models.keyed import KeyedModel
from consumers.worker.models.routing import keys_of
from consumers.worker.models.running import RunningModel
from consumers.worker.models.served import ServedModel
from consumers.worker.models.shard_store import ShardStore, read_journals
from consumers.worker.models.shared import SharedModel
from consumers.worker.models.stored import digest
from consumers.worker.ownership import Ownership
from consumers.worker.state.group import GroupState
from consumers.worker.state.keys import ShardId
from consumers.worker.state.reader import Waiter
from consumers.worker.state.store import Output


class Lineup:
    """Restores the owned shards of every model. Those of any other model are erased.

    An installation only changes which models are wanted, so it takes effect in one commit, and
    leaves the offsets and the join alone.
    """

    champion: RunningModel
    challengers: dict[str, RunningModel]  # by title
    served: ServedModel

    def __init__(
        self,
        settings: Settings,
        definitions: Definitions,
        ownership: Ownership,
        group: GroupState,
        client: Client,
        waiting: Waiter,
    ) -> None:
        self._settings = settings
        self._definitions = definitions
        self._ownership = ownership
        self._group = group
        self._client = client
        self._slots = ownership.layout.counts[settings.internal_topics.state]
        self._erasures: list[Output] = []

        self._check_per()
        definitions.update(client, group)
        wanted = self._wanted()
        names = {*wanted, *(shard.model for shard in group.snapshots)}
        stores = {name: self._new_stores(name) for name in sorted(names)}
        read_journals(client, [store for each in stores.values() for store in each], waiting)
        self._models = {name: self._start(each, stores[name]) for name, each in wanted.items()}
        for name in names - wanted.keys():
            self._erase(stores[name])
        self._cast()
        self.follow()

    def follow(self) -> None:
        """Take in what other workers have shared, and what an operator has installed."""
        self._definitions.update_when_compiled(self._client, self._group)
        if self._definitions.served is not self.champion.definition:
            self._install()
        for model in self._models.values():
            if model.refresh(self._group) and model is self.champion:
                self.served = model.serve(self._settings.model, self.served.version)
        if self.served.version != (version := self._version()):
            self.served = self.served._replace(version=version)

    def challenger_labels(self) -> dict[str, float]:
        return {title: model.labels for title, model in self.challengers.items()}

    def journal_ends(self) -> dict[str, int]:
        """Of the shards under the first task. A slot's shard may move on without that task."""
        if self._settings.model.per:
            return {}
        return {store.id.model: store.journal.end for store in self._stores()}

    def not_forgotten(self, events: Sequence[PendingEvent]) -> Sequence[int]:
        """The numbers of those events whose key has not been forgotten since their prediction."""
        per = self._settings.model.per
        if not (per and self._group.forgotten):
            return range(len(events))
        forgotten_at = {each: version for version, each in sorted(self._group.forgotten.items())}
        keys = keys_of([event.features for event in events], per)
        since = {key: forgotten_at.get(digest(key), 0) for key in set(keys) if key}
        return [n for n, key in enumerate(keys) if key and events[n].version >= since[key]]

    @property
    def changed(self) -> bool:
        return bool(self._erasures) or any(store.changed for store in self._stores())

    def take_changes(self) -> list[Output]:
        changes = self._erasures
        self._erasures = []
        return changes + [output for store in self._stores() for output in store.take_changes()]

    def _wanted(self) -> dict[str, Definition]:
        """By name. A promoted challenger is one model in both parts. A standby runs no others."""
        challengers = self._definitions.challengers.values() if self._ownership.tasks else ()
        return {each.name: each for each in (*challengers, self._definitions.served)}

    def _install(self) -> None:
        wanted = self._wanted()
        for name in self._models.keys() - wanted.keys():
            self._erase(self._models.pop(name).stores)
        for name, definition in wanted.items():
            if name not in self._models:
                self._models[name] = self._start(definition, self._new_stores(name))
            elif self._models[name].definition is not definition:
                self._models[name].redefine(definition)
        self._cast()

    def _cast(self) -> None:
        self.champion = self._models[self._definitions.served.name]
        self.challengers = {
            title: self._models[each.name]
            for title, each in self._definitions.challengers.items()
            if each.name in self._models
        }
        self.served = self.champion.serve(self._settings.model, self._version())

    def _version(self) -> int:
        """The latest checkpoint of the served model. Before the first, the one that is to come."""
        installed = self.champion.definition.version
        later = self._group.installation
        if later and later.version > installed:
            return later.version - 1  # taken just before the installation that is being prepared
        return max(self._group.version, 1)

    def _stores(self) -> Iterator[ShardStore]:
        return (store for model in self._models.values() for store in model.stores)

    def _new_stores(self, model: str) -> list[ShardStore]:
        ownership = self._ownership
        tasks = ownership.tasks
        if self._settings.model.per:
            tasks = ownership.layout.tasks(ownership.with_role("join"))
        shards = [ShardId(model, task) for task in tasks]
        return [ShardStore(self._settings, shard, self._group, self._slots) for shard in shards]

    def _start(self, wanted: Definition, stores: Sequence[ShardStore]) -> RunningModel:
        if wanted.per:
            return KeyedModel(self._settings, wanted, stores, self._group, self._slots)
        return SharedModel(wanted, stores, shared=not self._ownership.is_whole)

    def _erase(self, stores: Iterable[ShardStore]) -> None:
        self._erasures += [output for store in stores for output in store.erase()]

    def _check_per(self) -> None:
        wanted = self._settings.model.per
        for snapshot in self._group.snapshots.values():
            if snapshot.per != wanted:
                found = f'per = "{snapshot.per}"' if snapshot.per else "no `per`"
                raise UserError(
                    f"group '{self._settings.kafka.group}' has run with {found} in [model]; "
                    "make [model] match it, or start afresh under a new kafka.group"
                )
