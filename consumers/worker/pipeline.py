"""The path of every record: decode, predict, join, learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from consumers.kafka.client import Partition, Records
from consumers.messages import Decoder, Events
from consumers.settings import Settings
from consumers.worker.join import Join, Matches
from consumers.worker.models.lineup import Lineup
from consumers.worker.observer import Observer
from consumers.worker.outbox import Outbox
from consumers.worker.stages.decode import Decoded, Forward, Messages, decode
from consumers.worker.stages.forward import Forwarder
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
    forwarder: Forwarder | None  # with a model per key

    def process(self, found: Sequence[Records]) -> None:
        """May raise `RegistryUnavailable`, having changed nothing."""
        classes = self.settings.model.classes

        decoded = decode(found, self.layout.roles, self.decoder)
        messages, events = self._events_to_predict(decoded)
        predicted = predict(messages, events, self.lineup, self.observer, self.settings)
        labels = screen(decoded.label_messages, decoded.labels, classes)
        labels += screen(decoded.event_messages, decoded.events.late, classes)
        joined = self.join.process(decoded.parcels, predicted.pending, labels.arrivals)
        matches = self._matches_to_learn(joined.matches, decoded.forwards)
        refused = learn(matches, self.lineup, self.observer)

        self.observer.joined(len(labels.arrivals.ids), joined.labels["met"], joined.labels["wait"])
        self.outbox.add_dead_letters(
            decoded.dead_letters + predicted.dead_letters + labels.dead_letters
        )
        self.outbox.add_predictions(messages, predicted)
        self.outbox.add_drops(predicted.drops + joined.drops + refused)

    def announce(self, watermarks: Mapping[str, int]) -> None:
        """Tell the other workers the event time up to which this one's inputs have been read."""
        if self.forwarder:
            if self.join.in_use:
                self.outbox.outputs += self.forwarder.announce(watermarks)
            watermarks = self.forwarder.watermarks(watermarks)
        self.join.announce(watermarks)

    def advance_time(self, watermarks: Mapping[str, int]) -> None:
        """Let event time pass, up to which this worker's inputs have been read."""
        sources = self.layout.sources
        if self.forwarder:
            watermarks = self.forwarder.watermarks(watermarks)
            sources = self.forwarder.sources
        joined = self.join.expire(watermarks, sources)
        refused = learn(self._matches_to_learn(joined.matches, []), self.lineup, self.observer)
        self.outbox.add_drops(joined.drops + refused)

    def _events_to_predict(self, decoded: Decoded) -> tuple[Messages, Events]:
        """Those just read. With a model per key they are sent on, for those that have arrived."""
        if self.forwarder is None:
            return decoded.event_messages, decoded.events
        forwarded = self.forwarder.events(decoded.event_messages, decoded.events)
        self.outbox.outputs += forwarded.outputs
        self.outbox.add_dead_letters(forwarded.dead_letters)
        return decoded.forwarded_messages, decoded.forwarded_events

    def _matches_to_learn(
        self, matches: Matches, forwards: Sequence[tuple[Partition, Forward]]
    ) -> Matches:
        """As `_events_to_predict`."""
        if self.forwarder is None:
            return matches
        self.outbox.outputs += self.forwarder.matches(matches)
        return self.forwarder.receive(forwards)
