"""Read a group's models from outside it. Its workers may be running."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import TypeVar

from consumers.errors import UserError
from consumers.kafka.client import Client
from consumers.kafka.errors import Interrupted
from consumers.monitoring.totals import Totals
from consumers.settings import Settings
from consumers.worker.history.chunks import read_checkpoint
from consumers.worker.models import stored
from consumers.worker.models.definition import Definition
from consumers.worker.models.definitions import installed
from consumers.worker.models.keyed import KeyedModel
from consumers.worker.models.routing import slot_task
from consumers.worker.models.shard_store import ShardStore, read_journals
from consumers.worker.models.shared import SharedModel
from consumers.worker.models.stored import KeyTable, Stored
from consumers.worker.state.follower import Follower
from consumers.worker.state.keys import FIRST_TASK, INITIAL_MODEL, ShardId
from consumers.worker.state.reader import check_stall
from consumers.worker.state.records import Checkpoint, Scores

ATTEMPTS = 5
RETRY_SECONDS = 0.5

T = TypeVar("T")


class GroupView:
    """It goes by what is stored, and not by `[model]`."""

    def __init__(self, settings: Settings, client: Client) -> None:
        self._settings = settings
        self._client = client
        self._waiting = partial(check_stall, settings)
        topics = settings.internal_topics
        counts = client.partition_counts()
        if topics.models not in counts or topics.state not in counts:
            raise self._no_model()
        self._slots = counts[topics.state]
        self._follower = Follower(settings, client)
        self.group = self._follower.group

    def catch_up(self) -> None:
        self._follower.catch_up(self._waiting)
        if not self.group.snapshots and not self.group.installation:
            raise self._no_model()

    @property
    def served_name(self) -> str:
        installation = self.group.installation
        return (installation and installation.installs) or INITIAL_MODEL

    @property
    def per(self) -> str | None:
        return next((snapshot.per for snapshot in self.group.snapshots.values()), None)

    def tasks(self, name: str) -> list[str]:
        """Those under which a model has, or is yet to get, its shards."""
        if self.per:
            return [slot_task(slot) for slot in range(self._slots)]
        return sorted({FIRST_TASK, *self.group.snapshots_of(name)})

    def is_fully_stored(self, name: str) -> bool:
        """Whether no shard of it has still to be made from what it starts from."""
        return set(self.tasks(name)) <= self.group.snapshots_of(name).keys()

    def model(self, name: str) -> Stored:
        """Every shard as of its last commit, merged."""
        definition = self._definition(name)
        shards = [ShardId(name, task) for task in self.tasks(name)]
        stores = [ShardStore(self._settings, shard, self.group, self._slots) for shard in shards]
        read_journals(self._client, stores, self._waiting)
        if definition.per:
            return KeyedModel(self._settings, definition, stores, self.group, self._slots).export()
        return SharedModel(definition, stores, shared=False).export()

    def model_at(self, checkpoint: Checkpoint) -> Stored:
        """Without the keys that have been forgotten since."""
        model = stored.unpack(read_checkpoint(self._settings, self._client, checkpoint))
        if isinstance(model, KeyTable):
            forgotten = self.group.forgotten.items()
            return model.without(digest for at, digest in forgotten if at > checkpoint.version)
        return model

    def scores(self) -> Scores:
        tally = Totals.from_bytes(each.totals for each in self.group.progress.values()).tally
        return Scores(tally.answered, tally.correct, tally.log_loss_sum)

    def close(self) -> None:
        self._follower.close()

    def _definition(self, name: str) -> Definition:
        if self.group.installation and name == self.served_name:
            return installed(self._settings, self._client, self.group.installation)
        snapshots = self.group.snapshots_of(name)
        if not snapshots:
            raise self._no_model()
        sample = stored.unpack(snapshots[min(snapshots)].data)
        if isinstance(sample, KeyTable):
            return Definition.starting_from(name, KeyTable(sample.per, sample.template))
        return Definition.starting_from(name, sample.clone())

    def _no_model(self) -> UserError:
        return UserError(
            f"group '{self._settings.kafka.group}' has no model in topic "
            f"'{self._settings.internal_topics.models}'; check kafka.group, or start a worker first"
        )


def with_view(settings: Settings, client: Client, use: Callable[[GroupView], T]) -> T:
    """Call `use` with the group as it is now, and again if the group changes under its hands."""

    def attempt() -> T:
        with closing(GroupView(settings, client)) as view:
            view.catch_up()
            return use(view)

    for _ in range(ATTEMPTS - 1):
        with suppress(Interrupted):
            return attempt()
        time.sleep(RETRY_SECONDS)
    return attempt()
