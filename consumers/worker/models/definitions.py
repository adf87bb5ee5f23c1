"""Which models the group runs: those of the settings, unless another has been installed."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor

from consumers.kafka.client import Client
from consumers.settings import Settings
from consumers.worker.history.chunks import read_checkpoint
from consumers.worker.models import definition, stored
from consumers.worker.models.definition import Definition
from consumers.worker.state.group import GroupState
from consumers.worker.state.records import Checkpoint

log = logging.getLogger(__name__)


class Definitions:
    """Made before connecting, so that bad settings are refused at once."""

    def __init__(self, settings: Settings) -> None:
        self.served = definition.configured(settings)
        self.challengers = {
            each.title: definition.challenger(each, settings.model.per)
            for each in settings.challengers
        }
        self._settings = settings
        self._compiling: Future[Definition] | None = None
        self._is_first_update = True

    def warm_up(self) -> None:
        for each in (self.served, *self.challengers.values()):
            each.empty.warm_up()

    def update(self, client: Client, group: GroupState) -> None:
        """Make `served` what the group has installed."""
        if self._is_first_update and self._settings.worker.warm_start and group.progress:
            name = self._settings.kafka.group
            log.warning(
                "worker.warm_start is ignored, as group '%s' already has a model; "
                "`streambayes deploy` replaces it",
                name,
            )
        self._is_first_update = False
        if checkpoint := self._newer_installation(group):
            self._switch_to(installed(self._settings, client, checkpoint))

    def update_when_compiled(self, client: Client, group: GroupState) -> None:
        """As `update`, but the present model stays while another kind compiles on a thread."""
        if self._compiling is None and (checkpoint := self._newer_installation(group)):
            thread = ThreadPoolExecutor(1, "compiler")
            self._compiling = thread.submit(_warmed, installed(self._settings, client, checkpoint))
            thread.shutdown(wait=False)
        if self._compiling and self._compiling.done():
            compiled = self._compiling.result()
            self._compiling = None
            if compiled.version > self.served.version:
                self._switch_to(compiled)

    def _newer_installation(self, group: GroupState) -> Checkpoint | None:
        checkpoint = group.installation
        return checkpoint if checkpoint and checkpoint.version > self.served.version else None

    def _switch_to(self, served: Definition) -> None:
        self.served = served
        log.info(
            "running the model that was installed as version %d, in place of [model]: %s",
            served.version,
            definition.signature(served.empty),
        )


def installed(settings: Settings, client: Client, checkpoint: Checkpoint) -> Definition:
    assert checkpoint.installs
    model = stored.unpack(read_checkpoint(settings, client, checkpoint))
    return Definition.starting_from(checkpoint.installs, model, checkpoint.version)


def _warmed(wanted: Definition) -> Definition:
    wanted.empty.warm_up()
    return wanted
