"""`POST /predict`: the served model's answer, in the shapes that Kafka carries."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

import streambayes as sb
from consumers.messages import Decoder, Events, MessageSettings, encode_predictions
from consumers.messages.predictions import json_keys
from consumers.scoring import Label
from consumers.worker.models.served import Served, ServedModel

MAX_EVENTS = 10_000
MAX_EXPLAINED = 100
INLINE_BYTES = 16_384  # a larger body is answered on a thread, to keep the health checks prompt

_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_EVENT_LIST = TypeAdapter(list[dict[str, Any]])
_FLAG = TypeAdapter(bool)


class Prediction(BaseModel):
    id: str | int | None
    prediction: Annotated[Label | None, Field(description="Null before the first label.")]
    probabilities: dict[str, float]
    decision: Annotated[Label | None, Field(description="Of least risk, if a loss is set.")] = None
    risks: dict[str, float] = {}
    features: Annotated[dict[str, Any], Field(description="Those in `messages.copy`.")] = {}
    model_version: Annotated[int, Field(description="The model's latest checkpoint.")]
    explanation: Annotated[
        dict[str, dict[str, float]],
        Field(description="By class, what the prior and each attribute add to its score."),
    ] = {}


def add_route(app: FastAPI, served: Served, messages: MessageSettings) -> None:
    decoder = Decoder(messages)

    async def predict(request: Request) -> Response:
        """Answer one event, or a list of them. Nothing is learned, counted or sent to Kafka."""
        explain = bool(request.scope["query_string"]) and _validated(
            _FLAG.validate_python, request.query_params.get("explain", False)
        )
        body = await request.body()
        if explain or len(body) > INLINE_BYTES:
            reply = await run_in_threadpool(_answer, served, decoder, body, explain)
        else:
            reply = _answer(served, decoder, body, explain)
        return Response(reply, media_type="application/json")

    # The plain route answers, without the cost of FastAPI's injection. The other documents it.
    app.add_route("/predict", predict, ["POST"])
    app.add_api_route(
        "/predict",
        predict,
        methods=["POST"],
        response_model=Prediction | list[Prediction],
        openapi_extra=_request_schema(messages),
        responses={
            413: {"description": "The body is too large, or holds too many events."},
            422: {"description": "An event is not usable."},
            503: {"description": "The model is not restored yet."},
        },
    )


def _answer(served: Served, decoder: Decoder, body: bytes, explain: bool) -> bytes:
    if served.current is None:
        raise HTTPException(503, "the model is not restored yet", {"Retry-After": "1"})
    current = served.current
    many = body.lstrip().startswith(b"[")
    values = _members(body) if many else [body]
    if not values:
        return b"[]"
    limit = MAX_EXPLAINED if explain else MAX_EVENTS
    if len(values) > limit:
        raise HTTPException(413, f"send at most {limit} events at a time")
    events = decoder.events(values, every_row=True)
    if events.rejected:
        raise _unusable(events.rejected, many)
    try:
        if current.model_for is None:
            replies = _replies(current, current.model, events, explain)
        else:
            replies = _replies_by_key(current, current.model_for, events, explain)
    except sb.BadRows as error:
        raise _unusable({i: ("bad_value", why) for i, why in error.reasons.items()}, many) from None
    return b"[" + b",".join(replies) + b"]" if many else replies[0]


def _replies(current: ServedModel, model: Any, events: Events, explain: bool) -> list[bytes]:
    rows = events.features
    if len(rows) > 1 or isinstance(model, sb.AdaptiveBayes):
        answers = model.process(rows, receipts=[None] * len(rows))  # so that it keeps none
    else:
        answers = _one(model, rows[0])
    decisions = current.rule.decide(answers, rows) if current.rule else None
    replies = encode_predictions(events.ids, answers, decisions, current.version, events.copied)
    if not explain:
        return replies
    return [
        reply[:-1] + b',"explanation":' + _explanation(model, features) + b"}"
        for reply, features in zip(replies, rows, strict=True)
    ]


def _replies_by_key(
    current: ServedModel, model_for: Callable[[Any], Any], events: Events, explain: bool
) -> list[bytes]:
    replies = []
    for row, features in enumerate(events.features):
        event = Events(ids=[events.ids[row]], features=[features])
        event.copied = events.copied and [events.copied[row]]
        try:
            replies += _replies(current, model_for(features), event, explain)
        except ValueError as error:
            reason = error.reasons[0] if isinstance(error, sb.BadRows) else str(error)
            raise sb.BadRows({row: reason}) from None
    return replies


def _one(model: sb.BayesClassifier, features: dict[str, Any]) -> sb.Answers:
    """What `model.process([features])` gives, without the cost of setting up a batch."""
    try:
        by_class = model.predict_proba_one(features)
    except ValueError as error:
        raise sb.BadRows({0: str(error)}) from None
    table = np.array([list(by_class.values())])
    best = table.argmax(axis=1) if by_class else np.array([-1])
    return sb.Answers(list(by_class), table, np.array([len(by_class)]), best)


def _members(body: bytes) -> list[bytes]:
    try:
        return list(map(bytes, _split(body)))
    except (msgspec.DecodeError, ValueError, RecursionError):
        # pydantic also reads NaN, and names the fault.
        events = _validated(_EVENT_LIST.validate_json, body, "body")
        return list(map(msgspec.json.encode, events))


def _explanation(model: sb.BayesClassifier, features: dict[str, Any]) -> bytes:
    by_class = model.explain_one(features)
    by_name = dict(zip(json_keys(list(by_class)), by_class.values(), strict=True))
    return msgspec.json.encode(by_name)


def _validated(validate: Any, value: Any, where: str = "explain") -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False, include_context=False)
        raise RequestValidationError(
            [{**fault, "loc": [where, *fault["loc"]]} for fault in faults[:20]]
        ) from None


def _unusable(faults: dict[int, Any], many: bool) -> RequestValidationError:
    return RequestValidationError(
        [
            {"loc": ["body", row] if many else ["body"], "type": reason, "msg": detail}
            for row, (reason, detail) in sorted(faults.items())[:20]
        ]
    )


def _request_schema(messages: MessageSettings) -> dict[str, Any]:
    """The field names are settings, so the body is described here and read by the decoder."""
    event = {
        "type": "object",
        "description": f"Without `{messages.features_field}`, every other field is a feature.",
        "properties": {
            messages.id_field: {"type": ["string", "integer", "null"]},
            messages.features_field: {"type": "object"},
        },
    }
    schema = {"anyOf": [event, {"type": "array", "items": event, "maxItems": MAX_EVENTS}]}
    return {
        "parameters": [{"name": "explain", "in": "query", "schema": {"type": "boolean"}}],
        "requestBody": {"required": True, "content": {"application/json": {"schema": schema}}},
    }
