"""The service learns from late labels as the library does."""

import pytest

import streambayes as sb
from consumers.worker.history import operations
from tests.consumers.worker.stage import examples, labels_of, unlabelled

ROUND = 300


def run_rounds(stage, rounds):
    """Each round's labels come after the next round's events, and each step has a new worker."""
    for number, events in enumerate(rounds):
        stage.send("events", unlabelled(events))
        stage.drain()
        if number:
            stage.send("labels", labels_of(rounds[number - 1]))
            stage.drain()


def library_run(model, rounds):
    """The same in one model, a row at a time. Returns the probabilities of each event."""
    answers, receipts = [], {}
    for number, events in enumerate(rounds):
        for event in events:
            said = model.process([event["features"]], receipts=[None])
            answers.append(dict(zip(said.classes, said.probabilities[0], strict=True)))
            receipts[event["id"]] = said.receipts
        for event in rounds[number - 1] if number else ():
            model.process([event["features"]], [event["label"]], False, 1.0, receipts[event["id"]])
    return answers


@pytest.fixture
def rounds():
    return [examples(ROUND, seed, first=seed * ROUND) for seed in range(5)]


@pytest.mark.parametrize("per", [None, "shop"])
def test_late_labels_teach_what_they_teach_the_library_through_restarts(make_stage, rounds, per):
    worker = {"share_interval_ms": 600_000}
    stage = make_stage(label_partitions=1, worker=worker, model={"per": per})
    for events in rounds:
        for event in events:
            event["features"]["shop"] = "north"
    run_rounds(stage, rounds)
    expected = library_run(sb.AdaptiveBayes(), rounds)
    for prediction, probabilities in zip(stage.predictions(), expected, strict=True):
        assert prediction["probabilities"] == pytest.approx(probabilities, abs=1e-12)


def test_a_challenger_learns_from_receipts_of_its_own(make_stage, rounds):
    stage = make_stage(label_partitions=1, model={"kind": "naive"}, challengers=[{}])
    run_rounds(stage, rounds[:4])
    stage.operate(operations.promote, "adaptive")
    library_run(expected := sb.AdaptiveBayes(), rounds[:4])
    row = rounds[4][0]["features"]
    assert stage.export().predict_proba_one(row) == pytest.approx(expected.predict_proba_one(row))
