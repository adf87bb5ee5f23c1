"""The path of every record: decode, predict, join, learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from consumers.kafka.client import Records
from consumers.messages import Decoder
from consumers.settings import Settings
from consumers.worker.join import Join
from consumers.worker.models.lineup import Lineup
from consumers.worker.observer import Observer
from consumers.worker.outbox import Outbox
from consumers.worker.stages.decode import decode
from consumers.worker.stages.labels import screen
from consumers.worker.stages.learn import learn
from consumers.worker.stages.predict import predict
from consumers.worker.topics import Layout


@dataclass
class Pipeline:
    settings: Settings
    layout: Layout
    decoder: Decoder
    lineup: Lineup
    join: Join
    outbox: Outbox
    observer: Observer

    def process(self, found: Sequence[Records]) -> None:
        """May raise `RegistryUnavailable`, having changed nothing."""
        settings = self.settings
        lineup = self.lineup

        decoded = decode(found, self.layout.roles, self.decoder)
        predicted = predict(decoded.event_messages, decoded.events, lineup, self.observer, settings)
        model, classes = lineup.served.model, settings.model.classes
        labels = screen(decoded.label_messages, decoded.labels, model, classes)
        labels += screen(decoded.event_messages, decoded.events.late, model, classes)
        joined = self.join.process(decoded.parcels, predicted.pending, labels.arrivals)
        refused = learn(joined.matches, lineup, self.observer)

        self.outbox.add_dead_letters(
            decoded.dead_letters + predicted.dead_letters + labels.dead_letters
        )
        self.outbox.add_predictions(decoded.event_messages, predicted)
        self.outbox.add_drops(predicted.drops + joined.drops + refused)

    def advance_time(self, watermarks: Mapping[str, int]) -> None:
        """Let event time pass, up to which this worker's inputs have been read."""
        joined = self.join.expire(watermarks, self.layout.sources)
        refused = learn(joined.matches, self.lineup, self.observer)
        self.outbox.add_drops(joined.drops + refused)
