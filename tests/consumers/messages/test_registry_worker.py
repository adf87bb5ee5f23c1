"""Avro events and JSON Schema labels through a worker on Apache Kafka."""

import json
from collections import Counter
from contextlib import closing

from tests.consumers.messages.registry_mock import avro_bytes, avro_record, running_registry
from tests.consumers.worker.stage import Stage, examples, labels_of, unlabelled, wait_for

FEATURES = avro_record("Features", x0="double", x1="double", x2="double")
EVENT = avro_record("Event", id="string", features=FEATURES)


def test_an_outage_is_waited_out_and_makes_no_dead_letters(broker, client_name):
    events = examples(100)
    with running_registry() as registry:
        tables = {"kafka": {"client": client_name}, "registry": {"url": registry.url}}
        with closing(Stage(broker.address, 1, 1, **tables)) as stage:
            avro, described = registry.add(EVENT), registry.add({"type": "object"}, "JSON")
            stage.send("events", [avro + avro_bytes(EVENT, e) for e in unlabelled(events)])
            stage.send("events", [avro + b"\x7f"])
            stage.send("labels", [described + json.dumps(e).encode() for e in labels_of(events)])
            registry.status["/"] = 503
            with stage.running() as figures:
                wait_for(lambda: len(registry.requests) >= 2)
                assert stage.predictions() == list(stage.read("dead_letters")) == []
                registry.status.clear()
                wait_for(lambda: figures.process.events >= len(events))
            stage.drain()
            assert [found["id"] for found in stage.predictions()] == [e["id"] for e in events]
            assert len(list(stage.read("dead_letters"))) == 1
            assert stage.export().class_counts == Counter(event["label"] for event in events)
