"""The worker's life: connect, be a member of the group, and start over after any failure."""

import logging
import threading
from contextlib import ExitStack, closing

from consumers.kafka import connect
from consumers.kafka.errors import Interrupted, RecordRefused
from consumers.kafka.watch import Watch
from consumers.messages import Decoder
from consumers.settings import Settings
from consumers.worker.connection import Connection
from consumers.worker.history.schedule import Schedule
from consumers.worker.member import Member
from consumers.worker.models.definitions import Definitions
from consumers.worker.models.served import Served
from consumers.worker.observer import Observer
from consumers.worker.state.follower import Follower
from consumers.worker.topics import prepare_topics

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0
SMALLEST_RECORD_LIMIT = 16_384


class Worker:
    """Runs in whichever thread calls `run`. Any other thread may call `stop` and read `served`."""

    def __init__(self, settings: Settings, observer: Observer) -> None:
        self.served = Served()
        self._settings = settings
        self._observer = observer
        self._definitions = Definitions(settings)
        self._schedule = Schedule(settings)
        self._decoder = Decoder(
            settings.messages, settings.registry, settings.topics.events, settings.topics.labels
        )
        self._stopping = threading.Event()
        self._keyed_topics: set[str] = set()
        self._has_connected = False

    def warm_up(self) -> None:
        """Compile the models' kernels. `run` does so before it joins, so that no peer waits."""
        self._definitions.warm_up()

    def stop(self) -> None:
        """Make `run` commit what it has read, leave the group and return."""
        self._stopping.set()

    def run(self, until_idle: bool = False) -> None:
        """Work until `stop`, or until caught up. Raises `UserError` where no retry can help."""
        topics = self._settings.topics
        inputs = [topics.events, topics.labels] if topics.labels else [topics.events]
        with Watch(self._settings.kafka, inputs, self._observer.broker), closing(self._schedule):
            self._keep_working(until_idle)

    def _keep_working(self, until_idle: bool) -> None:
        while not self._stopping.is_set():
            try:
                with ExitStack() as resources:
                    Member(self._connect(resources), self._stopping, until_idle).run()
                return
            except RecordRefused as error:
                log.warning("%s; %s", error, self._adapt_to(error))
            except Interrupted as error:
                if not self._has_connected:
                    raise
                log.warning("%s; going back to the last commit", error)
            self._observer.heartbeat()
            self._stopping.wait(RETRY_SECONDS)

    def _connect(self, resources: ExitStack) -> Connection:
        settings = self._settings
        client = resources.enter_context(closing(connect(settings.kafka)))
        self._has_connected = True
        layout = prepare_topics(client, settings)
        follower = resources.enter_context(closing(Follower(settings, client)))
        follower.read_ahead()
        self._definitions.update(client, follower.group)
        self.warm_up()
        consumer = resources.enter_context(closing(client.consumer(member=True)))
        consumer.subscribe(list(layout.roles))
        log.info("joining group '%s'", settings.kafka.group)
        return Connection(
            settings=settings,
            client=client,
            consumer=consumer,
            follower=follower,
            decoder=self._decoder,
            definitions=self._definitions,
            schedule=self._schedule,
            served=self.served,
            observer=self._observer,
            keyed_topics=self._keyed_topics,
        )

    def _adapt_to(self, error: RecordRefused) -> str:
        """Write from now on what the broker may take, and say how. Raises if nothing is left."""
        kafka = self._settings.kafka
        if error.reason == "too_large" and kafka.max_record_bytes > SMALLEST_RECORD_LIMIT:
            limit = max(kafka.max_record_bytes // 2, SMALLEST_RECORD_LIMIT)
            smaller = kafka.model_copy(update={"max_record_bytes": limit})
            self._settings = self._settings.model_copy(update={"kafka": smaller})
            return f"going on with kafka.max_record_bytes = {limit}"
        outputs = {self._settings.topics.predictions, self._settings.topics.dead_letters}
        unkeyed = (error.topics & outputs) - self._keyed_topics
        if error.reason == "invalid" and unkeyed:
            self._keyed_topics |= unkeyed
            return "going on with a key for every record that has none"
        raise error
