import json
import pickle
import socket

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.special import softmax

import streambayes as sb
from consumers.errors import UserError
from consumers.monitoring.settings import HttpSettings
from consumers.web import server
from tests.rig import Rig, stream


@pytest.fixture
def rig():
    rig = Rig(loss={"c0": {"review": 0.1}, "c1": {"review": 0.1}, "c2": {"review": 0.1}})
    rig.feed(*stream(600))
    return rig


def test_predict_gives_the_models_answer_and_changes_nothing(start, rig):
    client, x = start(rig), {"x": 0.5, "noise": 1.0}
    before = pickle.dumps(rig.model)
    reply = client.post("/predict", json={"id": "e1", "features": x, "label": "new"}).json()
    assert (reply["id"], reply["prediction"]) == ("e1", rig.model.predict_one(x))
    assert reply["probabilities"] == pytest.approx(rig.model.predict_proba_one(x))
    assert reply["decision"] == "review"
    assert pickle.dumps(rig.model) == before
    assert rig.metric("events_total") == 600


def test_predict_takes_lists_flat_records_and_nan(start, rig):
    client, (X, _) = start(rig, messages={"id_field": "key"}), stream(800, seed=1)
    replies = client.post("/predict", json=[x | {"key": i} for i, x in enumerate(X)]).json()
    assert [r["id"] for r in replies] == list(range(800))
    assert [r["prediction"] for r in replies] == list(map(rig.model.predict_one, X))
    (reply,) = client.post("/predict", content=json.dumps([{"x": 2, "noise": float("nan")}])).json()
    assert reply["probabilities"] == pytest.approx(rig.model.predict_proba_one({"x": 2}))
    assert client.post("/predict", json=[]).json() == []


@pytest.mark.parametrize("kind", sb.MODELS)
def test_an_event_gets_the_same_answer_alone_and_in_a_list(start, kind):
    rig = Rig(sb.MODELS[kind](kinds={"n": "count"}), loss={"c0": {"review": 0.1}})
    client = start(rig)
    for rows in (0, 200):
        rig.feed(*stream(rows))
        for x in ({"x": 0.5, "noise": 1.0}, {"x": "2"}, {"new": "a"}):
            (listed,) = client.post("/predict", json=[x]).json()
            alone = client.post("/predict", json=x).json()
            assert alone == {key: pytest.approx(value) for key, value in listed.items()}
    reply = client.post("/predict", json={"n": -1})
    assert (reply.status_code, reply.json()["detail"][0]["type"]) == (422, "bad_value")


def test_the_body_limit_holds_without_a_content_length(start, rig):
    client = start(rig, {"port": 0, "max_body_bytes": 1_000})
    assert client.post("/predict", content=iter([b" " * 600] * 2)).status_code == 413


def test_the_explanation_adds_up_to_the_probabilities(start, rig):
    reply = start(rig).post("/predict?explain=true", json={"x": 0.7, "noise": 0.1}).json()
    assert set(reply["explanation"]["c0"]) == {sb.PRIOR, "x", "noise"}
    scores = [sum(reply["explanation"][label].values()) for label in reply["probabilities"]]
    assert softmax(scores) == pytest.approx(list(reply["probabilities"].values()))


def test_before_the_first_label_the_prediction_is_null(start):
    reply = start(Rig()).post("/predict?explain=1", json={"x": 1}).json()
    assert reply == {
        "id": None,
        "prediction": None,
        "probabilities": {},
        "model_version": 1,
        "explanation": {},
    }


@pytest.mark.parametrize(
    ("query", "body", "status", "says"),
    [
        ("", b"{oops", 422, "bad_json"),
        ("", b"", 422, "bad_json"),
        ("", b"[{oops", 422, "json_invalid"),
        ("", b"[" * 5000, 422, "json_invalid"),
        ("", b'[{"x": 1}, {"x": [{"a": 1}], "x.a": 2}]', 422, '["body",1]'),
        ("", b"[1]", 422, "must be an object"),
        ("?explain=perhaps", b'{"x": 1}', 422, "bool_parsing"),
        ("?explain=true", json.dumps([{"x": 1}] * 101), 413, "at most 100"),
        ("", b" " * 20_001, 413, "Too Large"),
    ],
    ids=range(9),
)
def test_bad_requests_name_their_fault(start, rig, query, body, status, says):
    reply = start(rig, {"port": 0, "max_body_bytes": 20_000}).post(f"/predict{query}", content=body)
    assert reply.status_code == status
    assert says in reply.text


def test_any_json_is_answered_or_refused(start, rig):
    client = start(rig)
    keys = st.sampled_from(["id", "features", "label", "x"]) | st.text(max_size=3)
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)

    @settings(max_examples=150, suppress_health_check=list(HealthCheck))
    @given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner)))
    def check(value):
        reply = client.post("/predict?explain=true", content=json.dumps(value))
        assert reply.status_code in (200, 422)
        assert reply.json() is not None

    check()


def test_health_checks_follow_the_worker(start, rig):
    client = start(rig)

    def codes():
        answer = client.post("/predict", json={"x": 1})
        return [reply.status_code for reply in (*map(client.get, ["/healthz", "/readyz"]), answer)]

    assert codes() == [200, 200, 200]
    rig.monitor.ready(False)
    assert codes() == [200, 503, 200]
    rig.served.current = None
    assert codes() == [200, 503, 503]
    rig.now += 61
    assert codes()[0] == 503
    rig.monitor.heartbeat()
    assert codes()[0] == 200


def test_openapi_describes_predict(start, rig):
    document = start(rig).get("/openapi.json").json()
    operation = document["paths"]["/predict"]["post"]
    assert "features" in json.dumps(operation["requestBody"])
    assert "probabilities" in document["components"]["schemas"]["Prediction"]["properties"]


def test_a_token_guards_all_but_the_health_checks(start, rig, tmp_path):
    (tmp_path / "token").write_text("sésame\n", encoding="utf-8")
    client = start(rig, {"port": 0, "token_file": tmp_path / "token"})
    for path in ("/", "/metrics", "/view", "/openapi.json", "/page/dashboard.js"):
        assert client.get(path).status_code == 401
        assert client.get(path, auth=("anyone", "wrong")).status_code == 401
        assert client.get(path, headers={"Authorization": "Basic ?="}).status_code == 401
        assert client.get(path, auth=("anyone", "sésame")).status_code == 200
        reply = client.get(path, headers={"Authorization": "Bearer sésame".encode()})
        assert reply.status_code == 200
        assert "sésame" not in reply.text
    assert client.post("/predict", json={"x": 1}).status_code == 401
    assert client.get("/healthz").status_code == client.get("/readyz").status_code == 200


def test_without_a_token_only_loopback_is_served(start, rig):
    client = start(rig)
    assert client.get("/view", headers={"Host": "localhost:8000"}).status_code == 200
    assert client.get("/view", headers={"Host": "elsewhere.test"}).status_code == 403
    with pytest.raises(ValidationError, match="needs a token"):
        HttpSettings(host="0.0.0.0")


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(start, rig, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        assert start(rig, {"enabled": True}).get("/healthz").text == "ok"
        with pytest.raises(UserError, match=f"port {port} .* is taken"):
            start(rig, {"port": port})
