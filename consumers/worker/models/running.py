"""What the pipeline needs of a model, whether it is shared or there is one per key."""

from collections.abc import Sequence
from typing import Any, Protocol

from consumers.settings import ModelSettings
from consumers.worker.models.definition import Definition
from consumers.worker.models.learning import Answered
from consumers.worker.models.served import ServedModel
from consumers.worker.models.shard_store import ShardStore
from consumers.worker.models.stored import Stored
from consumers.worker.state.group import GroupState
from consumers.worker.state.records import Examples


class RunningModel(Protocol):
    definition: Definition
    stores: list[ShardStore]

    @property
    def labels(self) -> float:
        """How many it has learned, in the whole group as far as is known here."""

    def predict(self, rows: list[Any], labels: list[Any]) -> Answered:
        """Predict the rows, and learn those that have a label."""

    def learn(self, examples: Examples) -> Sequence[int]:
        """Learn late labels. Returns the numbers of the examples that were not refused."""

    def refresh(self, group: GroupState) -> bool:
        """Take in what the group has shared. Says whether `serve` must be called again."""

    def redefine(self, definition: Definition) -> None:
        """Go on under a new definition of the same name, keeping what was learned."""

    def serve(self, settings: ModelSettings, version: int) -> ServedModel: ...

    def export(self) -> Stored:
        """All that its stores hold."""
