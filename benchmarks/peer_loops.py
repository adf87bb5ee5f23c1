"""What the worker is compared with. Run as: peer_loops.py NAME BROKER GROUP INPUT OUTPUT."""

import json
import sys

SESSION_MS = 60_000


def river_loop(broker: str, group: str, source: str, target: str) -> None:
    """kafka-python, json and river's GaussianNB, with large batches and no transactions."""
    from kafka import KafkaConsumer, KafkaProducer
    from river.naive_bayes import GaussianNB

    shared = {"bootstrap_servers": broker, "metrics_enabled": False}
    consumer = KafkaConsumer(
        source,
        group_id=group,
        auto_offset_reset="earliest",
        auto_commit_interval_ms=500,
        max_poll_records=2000,
        session_timeout_ms=SESSION_MS,
        **shared,
    )
    producer = KafkaProducer(linger_ms=100, batch_size=1 << 18, **shared)
    model = GaussianNB()
    while True:
        for records in consumer.poll(200).values():
            for record in records:
                event = json.loads(record.value)
                odds = model.predict_proba_one(event["features"])
                model.learn_one(event["features"], event["label"])
                best = max(odds, key=odds.get, default=None)
                answer = {"id": event["id"], "prediction": best, "probabilities": odds}
                producer.send(target, json.dumps(answer).encode(), record.key)


def quix_loop(broker: str, group: str, source: str, target: str) -> None:
    """Quix Streams, exactly-once, with no model: it decodes, and encodes a fixed answer."""
    from quixstreams import Application

    app = Application(
        broker,
        consumer_group=group,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=0.5,
        consumer_extra_config={"session.timeout.ms": SESSION_MS},
        use_changelog_topics=False,
        loglevel="WARNING",
    )
    answer = {"prediction": "ok", "probabilities": {"ok": 0.75, "bad": 0.25}}
    frame = app.dataframe(app.topic(source)).apply(lambda event: {"id": event["id"], **answer})
    frame.to_topic(app.topic(target))
    app.run()


if __name__ == "__main__":
    {"river": river_loop, "quix": quix_loop}[sys.argv[1]](*sys.argv[2:])
