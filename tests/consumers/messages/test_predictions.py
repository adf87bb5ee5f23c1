import json

import pytest

import streambayes as sb
from consumers.messages import encode_predictions
from consumers.messages.predictions import json_keys

ROWS = [{"x": value} for value in (0.0, 5.0, 0.2, 5.1, 0.1)]


@pytest.mark.parametrize("classes", [("a", 'b"'), (1, 2), (False, True)])
def test_messages_match_the_one_row_calls(classes):
    labels = [classes[i % 2] for i in range(len(ROWS))]
    ids = ["e", 1, None, 3, 4]
    messages = encode_predictions(ids, sb.NaiveBayes().process(ROWS, labels))
    model = sb.NaiveBayes()
    for message, id_, row, label in zip(map(json.loads, messages), ids, ROWS, labels, strict=True):
        expected = json.loads(json.dumps(model.predict_proba_one(row)))
        assert message.pop("probabilities") == pytest.approx(expected)
        assert repr(message) == repr({"id": id_, "prediction": model.predict_one(row)})
        model.learn_one(row, label)


def test_decisions_and_risks():
    model = sb.NaiveBayes()
    answers = model.process(ROWS, ["ok", "fraud", "ok", "fraud", "ok"])
    decisions = sb.MinimumRisk(model, {"fraud": {"ok": 50}}).decide(answers)
    first, *_, last = map(json.loads, encode_predictions(range(5), answers, decisions))
    assert (first["prediction"], first["decision"], first["risks"]) == (None, None, {})
    chances = last["probabilities"]
    assert last["risks"] == pytest.approx({"ok": 50 * chances["fraud"], "fraud": chances["ok"]})
    assert last["decision"] == min(last["risks"], key=last["risks"].get)


def test_classes_that_print_alike_keep_separate_keys():
    assert json_keys([1, "1", True, "x"]) == ["1", '"1"', "true", "x"]
