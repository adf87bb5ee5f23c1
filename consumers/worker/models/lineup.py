"""All the models that a worker runs: the served one and its challengers."""

from collections.abc import Iterator, Mapping, Sequence

from consumers.kafka.client import Client
from consumers.settings import Settings
from consumers.worker.models import definition
from consumers.worker.models.definition import Definition
from consumers.worker.models.loading import read_journals
from consumers.worker.models.served import ServedModel
from consumers.worker.models.shard import ShardStore
from consumers.worker.models.shared import SharedModel
from consumers.worker.ownership import Ownership
from consumers.worker.state.group import GroupState
from consumers.worker.state.keys import ShardId
from consumers.worker.state.reader import Waiter
from consumers.worker.state.store import Output


class Definitions:
    """Made before connecting, so that bad settings are refused at once."""

    def __init__(self, settings: Settings) -> None:
        self.served = definition.configured(settings)
        self.challengers = {
            each.title: definition.challenger(each) for each in settings.challengers
        }

    def warm_up(self) -> None:
        for each in (self.served, *self.challengers.values()):
            each.empty.warm_up()


class Lineup:
    """Restores the owned shards of every model. Those of any other model are erased."""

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
        self._ownership = ownership
        self._group = group
        # A standby answers only POST /predict, for which no challenger is asked.
        challengers = definitions.challengers if ownership.tasks else {}
        wanted = {each.name: each for each in (definitions.served, *challengers.values())}
        names = sorted({*wanted, *(shard.model for shard in group.snapshots)})
        stores = {name: self._new_stores(name) for name in names}
        read_journals(client, [store for each in stores.values() for store in each], waiting)
        self._models = {
            name: self._restore(each, stores.pop(name)) for name, each in wanted.items()
        }
        self._erasures = [
            output for each in stores.values() for store in each for output in store.erase()
        ]
        self.champion = self._models[definitions.served.name]
        self.challengers: Mapping[str, SharedModel] = {
            title: self._models[each.name] for title, each in challengers.items()
        }
        self.served = self._describe()
        self.follow()

    def follow(self) -> None:
        """Take in what other workers have shared."""
        for model in self._models.values():
            if model.refresh(self._group) and model is self.champion:
                self.served = self._describe()

    def challenger_labels(self) -> dict[str, float]:
        challengers = self.challengers.items()
        return {title: sum(each.serving.class_counts.values()) for title, each in challengers}

    def journal_ends(self) -> dict[str, int]:
        return {store.id.model: store.journal.end for store in self._stores()}

    @property
    def changed(self) -> bool:
        return bool(self._erasures) or any(store.changed for store in self._stores())

    def take_changes(self) -> list[Output]:
        changes = [output for store in self._stores() for output in store.take_changes()]
        changes += self._erasures
        self._erasures = []
        return changes

    def _stores(self) -> Iterator[ShardStore]:
        return (store for model in self._models.values() for store in model.stores)

    def _new_stores(self, model: str) -> list[ShardStore]:
        partitions = self._ownership.layout.counts[self._settings.internal_topics.state]
        return [
            ShardStore(self._settings, ShardId(model, task), self._group, partitions)
            for task in self._ownership.tasks
        ]

    def _restore(self, wanted: Definition, stores: Sequence[ShardStore]) -> SharedModel:
        return SharedModel(wanted, stores, shared=not self._ownership.is_whole)

    def _describe(self) -> ServedModel:
        model = self.champion.serving
        return ServedModel(model, self._settings.model.decision_rule(model))
