"""A group that release 0.1.0 left behind goes on as it would have under that release."""

import pytest

from consumers.kafka.errors import Interrupted
from consumers.worker import loop, restore
from consumers.worker.join import migration
from tests.consumers.worker.v1_group import KINDS, thaw


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_group_exports_and_goes_on_whole(make_stage, kind):
    stage, facts = thaw(make_stage, kind)
    model, stored = stage.export(), facts["stored"]
    assert model.class_counts == stored["class_counts"]
    tolerance = 0.15 if kind == "adaptive" else 1e-9
    for row, expected in zip(facts["probes"], stored["probabilities"], strict=True):
        assert model.predict_proba_one(row) == pytest.approx(expected, abs=tolerance)
    assert_goes_on_whole(stage, facts)


def test_an_interrupted_migration_goes_on_even_without_the_brokers_offsets(
    make_stage, client_name, monkeypatch
):
    stage, facts = thaw(make_stage, "gaussian", client_name, group_offsets=False)
    commit, commits = restore.commit, []

    def failing_once(*arguments):
        commits.append(commit(*arguments))
        if len(commits) == 2:
            raise Interrupted("cut off")

    monkeypatch.setattr(loop, "RETRY_SECONDS", 0)
    monkeypatch.setattr(migration, "ENTRIES_PER_COMMIT", 10)
    monkeypatch.setattr(restore, "commit", failing_once)
    assert_goes_on_whole(stage, facts)
    assert len(commits) > 3


def assert_goes_on_whole(stage, facts):
    totals, drained = stage.drain().group(), facts["drained"]
    assert sorted(p["id"] for p in stage.predictions()) == drained["predicted"]
    assert stage.export().class_counts == drained["class_counts"]
    assert totals.events == drained["totals"]["events"]
    assert totals.labels == drained["totals"]["labels"]

    stage.send("labels", [{"id": id_, "label": y} for id_, y in facts["labels"].items()])
    stage.send("events", [{"id": id_, "x0": 0.5} for id_ in drained["waiting_labels"]])
    waited = len(drained["waiting_events"]) + len(drained["waiting_labels"])
    assert stage.drain().group().labels == totals.labels + waited
