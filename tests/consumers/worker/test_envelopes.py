"""Change records and traced events, through a worker on Apache Kafka."""

import json
from contextlib import closing

import pytest
from kafka import KafkaProducer

import streambayes as sb
from consumers.kafka.errors import Refused
from tests.consumers.messages.wrappers import change, connect
from tests.consumers.worker.stage import assert_same_statistics

NAIVE = {"kind": "naive"}
TRACE = ("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")


@pytest.mark.parametrize("whole_before", [True, False])
def test_a_row_is_predicted_when_created_and_learned_once(make_stage, whole_before):
    stage = make_stage(partitions=2, model=NAIVE)

    def send(number, op, before, after):
        rows = [row and row | {"order_no": number} for row in (before, after)]
        record = connect(change(op, rows[0] if whole_before or op == "d" else None, rows[1]))
        key = json.dumps(connect({"order_no": number}))
        stage.send("events", [json.dumps(record).encode()], key=key)

    new = {"amount": 1.0, "label": None}
    paid = {"amount": 2.0, "label": None}
    judged = {"amount": 3.0, "label": "fraud"}
    closed = {"amount": 4.0, "label": "fraud"}
    send(1, "c", None, new)
    send(2, "r", None, {"amount": 9.0, "label": "ok"})
    stage.drain()
    for before, after in [(new, paid), (paid, judged), (judged, closed)]:
        send(1, "u", before, after)
    send(1, "d", closed, None)
    send(2, "u", {"amount": 9.0, "label": "ok"}, {"amount": 8.0, "label": "ok"})
    stage.drain()

    assert sorted(prediction["id"] for prediction in stage.predictions()) == [1, 2]
    assert list(stage.read("dead_letters")) == []
    expected = sb.NaiveBayes()
    expected.process([{"amount": 9.0}, {"amount": 1.0}], ["ok", "fraud"])
    assert_same_statistics(stage.export(), expected)


def test_predictions_and_dead_letters_keep_what_traces_them(make_stage, client_name):
    messages = {"copy": ["card"], "ignore": ["card"], "headers": ["tenant", "huge"]}
    stage = make_stage(client_name, model=NAIVE, messages=messages)
    event = {"id": 1, "card": "c7", "amount": 1.5, "label": "ok"}
    headers = [TRACE, ("authorization", b"secret"), ("tenant", b"a")]
    stage.send("events", [event, b"{"], headers=headers)
    stage.send("events", [{"id": 2, "amount": 2}])
    stage.send("events", [event], headers=[("huge", b"x" * 950_000)])
    stage.drain()

    traced, bare = stage.read("predictions")
    assert traced.headers() == [TRACE, ("tenant", b"a")]
    assert json.loads(traced.value())["features"] == {"card": "c7"}
    assert not bare.headers()
    malformed, too_large = (dict(letter.headers()) for letter in stage.read("dead_letters"))
    assert malformed["traceparent"] == TRACE[1]
    assert "authorization" not in malformed
    assert too_large["reason"] == b"too_large"


def test_an_event_on_its_way_to_its_keys_model_takes_only_the_headers_it_needs(make_stage):
    stage = make_stage(model=NAIVE | {"per": "shop"})
    headers = [TRACE, ("ce_id", b"e1"), ("authorization", b"secret"), ("empty", None)]
    stage.send("events", [{"shop": "a", "amount": 1.5}], headers=headers)
    stage.drain()
    (prediction,) = stage.read("predictions")
    assert (json.loads(prediction.value())["id"], prediction.headers()) == ("e1", [TRACE])
    assert not any(b"secret" in sent.value() for sent in stage.read(f"{stage.name}-join"))


def test_a_header_name_that_is_not_text_is_no_endless_retry(make_stage):
    class Latin1(str):
        def encode(self, *_):
            return b"caf\xe9"

    stage = make_stage(model=NAIVE)
    with closing(KafkaProducer(bootstrap_servers=stage.client_config["bootstrap.servers"])) as raw:
        raw.send(stage.topics["events"], b'{"id": 1, "a": 1}', headers=[(Latin1("cafe"), b"")])
    with pytest.raises(Refused, match="cannot parse a record"):
        stage.drain(kafka={"client": "kafka-python"})
    stage.drain()
    assert [prediction["id"] for prediction in stage.predictions()] == [1]
