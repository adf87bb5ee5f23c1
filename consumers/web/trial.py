"""The dashboard's "Try an event": an answer, how each value was read, and what it counted for."""

from __future__ import annotations

from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import streambayes as sb
from consumers.charts.names import distinct
from consumers.errors import UserError
from consumers.messages import Decoder
from consumers.web.view import TEMPLATES

if TYPE_CHECKING:
    from consumers.worker.models.served import Served

SHOWN_REASONS = 20


class Reason(NamedTuple):
    name: Any
    value: str
    status: str  # as `inspect_one` gives it
    lead: float  # the log odds that it adds to the best class over the runner-up

    @property
    def is_odd(self) -> bool:
        return self.status not in ("known", "missing", "ignored")


def try_event(served: Served, decoder: Decoder, body: bytes) -> str:
    """The answer as HTML, or a sentence that says why there is none."""
    template = TEMPLATES.get_template("answer.html")
    try:
        return template.render(_answer(served, decoder, body), shown=SHOWN_REASONS)
    except UserError as error:
        return template.render(error=error)
    except sb.BadRows as error:
        return template.render(error=f"The model refuses this event: {error.reasons[0]}.")
    except ValueError as error:
        return template.render(error=f"The model refuses this event: {error}.")


def _answer(served: Served, decoder: Decoder, body: bytes) -> dict[str, Any]:
    if (current := served.current) is None:
        raise UserError("The worker has not restored its model yet. Try again in a moment.")
    features = _features(decoder, body)
    model: Any = current.model_for(features) if current.model_for else current.model
    answers = model.process([features], receipts=[None])  # so that it keeps none
    if not answers.classes:
        return {"ranked": []}
    probabilities = zip(answers.classes, answers.probabilities[0].tolist(), strict=True)
    ranked = sorted(probabilities, key=itemgetter(1), reverse=True)
    decision = None
    if current.rule:
        options, risks, best = current.rule.decide(answers, [features])
        decision = options[best[0]], risks[0, best[0]]
    reasons = _reasons(model, features, [label for label, _ in ranked[:2]])
    return {"ranked": ranked, "decision": decision, "reasons": reasons}


def _features(decoder: Decoder, body: bytes) -> dict[str, Any]:
    if not body.strip():
        raise UserError('Write an event as JSON, such as {"features": {"amount": 12.5}}.')
    events = decoder.events([body], every_row=True)
    for reason, detail in events.rejected.values():
        raise UserError(f"This event would become a dead letter ({reason}): {detail}.")
    if not events.features:
        raise UserError("The worker would not predict this message: it holds no event.")
    return events.features[0]


def _reasons(model: Any, features: dict[str, Any], leaders: list[Any]) -> list[Reason]:
    """The strongest first. Their leads add up to the log odds of the best class over the next."""
    explanation = model.explain_one(features)
    best = explanation[leaders[0]]
    runner_up = explanation[leaders[-1]]
    readings = {sb.PRIOR: (None, "known"), **model.inspect_one(features)}
    reasons = []
    for name in readings | best:
        value, status = readings.get(name, (None, "known"))
        value = features.get(name, value)
        lead = best.get(name, 0.0) - runner_up.get(name, 0.0)
        reasons.append(Reason(name, _shown(value), status, lead))
    return sorted(reasons, key=lambda reason: -abs(reason.lead))


def _shown(value: Any) -> str:
    if value is None:
        return ""
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return distinct([text])[text]
