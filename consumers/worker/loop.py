"""The worker's life: connect, be a member of the group, and start over after any failure."""

import logging
import threading
from contextlib import closing

from consumers.kafka import connect
from consumers.kafka.errors import Interrupted
from consumers.messages import Decoder
from consumers.monitoring.monitor import Monitor
from consumers.settings import Settings
from consumers.worker.member import Member
from consumers.worker.models import Blueprint
from consumers.worker.topics import prepare_topics

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0


class Worker:
    """Runs in whichever thread calls `run`. Any other thread may call `stop`."""

    def __init__(self, settings: Settings, monitor: Monitor) -> None:
        self._settings, self._monitor = settings, monitor
        self._blueprint = Blueprint(settings)
        self._decoder = Decoder(settings.messages, settings.registry)
        self._stopping = threading.Event()
        self._connected = False

    def stop(self) -> None:
        """Make `run` commit what it has read, leave the group and return."""
        self._stopping.set()

    def run(self, until_idle: bool = False) -> None:
        """Work until `stop`, or until caught up. Raises `UserError` where no retry can help."""
        while not self._stopping.is_set():
            try:
                self._join_and_work(until_idle)
                return
            except Interrupted as error:
                if not self._connected:
                    raise
                log.warning("%s; going back to the last commit", error)
            finally:
                self._monitor.ready(False)
            self._monitor.heartbeat()
            self._stopping.wait(RETRY_SECONDS)

    def _join_and_work(self, until_idle: bool) -> None:
        with closing(connect(self._settings.kafka)) as client:
            self._connected = True
            layout = prepare_topics(client, self._settings)
            # Compile before joining, so that the rest of the group never waits for it.
            self._blueprint.empty.warm_up()
            self._monitor.warm_up()
            with closing(client.consumer(member=True)) as consumer:
                consumer.subscribe(list(layout.roles))
                log.info("joining group '%s'", self._settings.kafka.group)
                Member(
                    self._blueprint, self._decoder, self._monitor, client, consumer, self._stopping
                ).run(until_idle)
