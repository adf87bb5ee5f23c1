"""One worker on one partition of Apache Kafka against the library, on elec2."""

import logging
from contextlib import closing

import streambayes as sb
from benchmarks.measure import print_table
from benchmarks.workers import stream_events
from tests.broker.server import Broker
from tests.consumers.worker.stage import Stage


def library_answers(kind: str, events: list[dict]) -> list[dict]:
    """What the one-row calls give, in the form of prediction messages."""
    model, answers = sb.MODELS[kind](), []
    for event in events:
        row = event["features"]
        odds = {str(label): p for label, p in model.predict_proba_one(row).items()}
        answers.append(
            {"id": event["id"], "prediction": model.predict_one(row), "probabilities": odds}
        )
        model.learn_one(row, event["label"])
    return answers


def main() -> None:
    logging.getLogger("consumers.monitoring").setLevel(logging.ERROR)
    events, rows = stream_events("elec2"), []
    with Broker() as broker:
        for kind in sb.MODELS:
            expected, same = library_answers(kind, events), []
            for client in ("confluent", "kafka-python"):
                tables = {"kafka": {"client": client}, "model": {"kind": kind}}
                with closing(Stage(broker.address, **tables)) as stage:
                    stage.send("events", events)
                    stage.drain()
                    pairs = zip(stage.predictions(), expected, strict=True)
                    same.append(
                        sum(found == wanted | {"model_version": 1} for found, wanted in pairs)
                    )
            rows.append([kind, *same])
    print_table(
        f"Predictions equal to the library's in every bit, of the {len(events):,} of elec2.",
        ["Model", "confluent", "kafka-python"],
        rows,
    )
    if any(count != len(events) for _, *same in rows for count in same):
        raise SystemExit("The worker's predictions differ from the library's.")


if __name__ == "__main__":
    main()
