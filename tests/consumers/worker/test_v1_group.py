"""A group that release 0.1.0 left behind goes on as it would have under that release."""

import pytest

from tests.consumers.worker.v1_group import KINDS, thaw


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_group_exports_and_goes_on_whole(make_stage, kind):
    stage, facts = thaw(make_stage, kind)
    assert stage.export().class_counts == facts["stored"]["class_counts"]

    totals, drained = stage.drain().group(), facts["drained"]
    assert sorted(p["id"] for p in stage.predictions()) == drained["predicted"]
    assert stage.export().class_counts == drained["class_counts"]
    assert totals.events == drained["totals"]["events"]
    assert totals.labels == drained["totals"]["labels"]

    stage.send("labels", [{"id": id_, "label": y} for id_, y in facts["labels"].items()])
    stage.send("events", [{"id": id_, "x0": 0.5} for id_ in drained["waiting_labels"]])
    waited = len(drained["waiting_events"]) + len(drained["waiting_labels"])
    assert stage.drain().group().labels == totals.labels + waited
