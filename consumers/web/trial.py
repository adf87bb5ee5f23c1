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
    except ValueError as error:
        return template.render(error=f"The model refuses this event: {error}.")


def _answer(served: Served, decoder: Decoder, body: bytes) -> dict[str, Any]:
    if (current := served.current) is None:
        raise UserError("The worker has not restored its model yet. Try again in a moment.")
    features = _features(decoder, body)
    probabilities = current.model.predict_proba_one(features)
    ranked = sorted(probabilities.items(), key=itemgetter(1), reverse=True)
    if not ranked:
        return {"ranked": []}
    risks = current.rule.risk_one(features) if current.rule else {}
    return {
        "ranked": ranked,
        "decision": min(risks.items(), key=itemgetter(1), default=None),
        "reasons": _reasons(current.model, features, [label for label, _ in ranked[:2]]),
    }


def _features(decoder: Decoder, body: bytes) -> dict[str, Any]:
    if not body.strip():
        raise UserError('Write an event as JSON, such as {"features": {"amount": 12.5}}.')
    events = decoder.events([body])
    for reason, detail in events.rejected.values():
        raise UserError(f"This event would become a dead letter ({reason}): {detail}.")
    if not events.features:
        raise UserError("The worker would not predict this message: it is an update or a delete.")
    return events.features[0]


def _reasons(model: Any, features: dict[str, Any], leaders: list[Any]) -> list[Reason]:
    """The strongest first. Their leads add up to the log odds of the best class over the next."""
    if isinstance(model, sb.PerKey):
        model = model.model_for(model.key_of(features))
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
