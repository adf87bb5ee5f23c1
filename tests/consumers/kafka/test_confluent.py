"""Failures of confluent-kafka's binding that a real broker brings on only now and then."""

import threading
from unittest.mock import Mock

import confluent_kafka as ck
import pytest

from consumers.kafka.client import Partition
from consumers.kafka.confluent import Client, Producer
from consumers.kafka.errors import Interrupted
from consumers.kafka.settings import KafkaSettings

FENCED = ck.KafkaException(ck.KafkaError(ck.KafkaError._FENCED, "fenced by a newer instance"))


@pytest.mark.parametrize(("cause", "words"), [(FENCED, "fenced"), (None, "the client has failed")])
def test_a_fatal_error_that_is_wrapped_or_lost_makes_the_worker_start_over(
    monkeypatch, cause, words
):
    error = SystemError("returned NULL without setting an exception")
    error.__cause__ = cause
    monkeypatch.setattr(ck, "Producer", lambda config: Mock(flush=Mock(side_effect=error)))
    producer = Producer(KafkaSettings(bootstrap_servers="127.0.0.1:9"), None, None)
    with pytest.raises(Interrupted, match=f"cannot deliver records: .*{words}"):
        producer.flush()


def test_offsets_that_wait_for_a_lost_coordinator_make_the_worker_start_over(monkeypatch):
    released = threading.Event()
    handle = Mock(send_offsets_to_transaction=lambda *_: released.wait(60))
    monkeypatch.setattr(ck, "Producer", lambda config: handle)
    settings = KafkaSettings(bootstrap_servers="127.0.0.1:9", session_timeout_ms=1000)
    with pytest.raises(Interrupted, match="timed out"):
        Producer(settings, None, "id").send_offsets({Partition("events", 0): 1}, b"")
    released.set()


def test_an_invalid_offset_from_a_new_leader_is_not_taken_for_the_end(monkeypatch):
    answer = Mock(**{"result.return_value.offset": ck.OFFSET_INVALID})
    handle = Mock(list_offsets=lambda places, **_: dict.fromkeys(places, answer))
    monkeypatch.setattr(ck.admin, "AdminClient", lambda config: handle)
    client = Client(KafkaSettings(bootstrap_servers="127.0.0.1:9"), None)
    with pytest.raises(Interrupted, match="leader is not ready"):
        client.spans([Partition("events", 0)])
