"""A model's answers as prediction messages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    import numpy as np

    from streambayes import Answers, Decisions


class _Prediction(msgspec.Struct, gc=False):
    id: Any
    prediction: Any
    probabilities: dict[str, float]
    decision: Any
    risks: Any
    model_version: Any
    features: Any


_encode = msgspec.json.Encoder().encode
_LEFT_OUT: Iterable[Any] = repeat(msgspec.UNSET)


def encode_predictions(
    ids: Sequence[Any],
    answers: Answers,
    decisions: Decisions | None = None,
    version: int | None = None,
    copied: Sequence[dict[str, Any]] | None = None,
) -> list[bytes]:
    """One JSON message for each row of `answers`. `copied` has the features to repeat in each."""
    predictions = _chosen(answers.classes, answers.best)
    probabilities = _by_name(answers.classes, answers.probabilities, answers.known)
    decided = risks = _LEFT_OUT
    if decisions is not None:
        decided = _chosen(decisions.options, decisions.best)
        widths = (decisions.best >= 0) * len(decisions.options)
        risks = _by_name(decisions.options, decisions.risks, widths)
    versions = _LEFT_OUT if version is None else repeat(version)
    columns = (ids, predictions, probabilities, decided, risks, versions, copied or _LEFT_OUT)
    return list(map(_encode, map(_Prediction, *columns)))


def json_keys(labels: Sequence[Any]) -> list[str]:
    """Distinct object keys for labels: 1 is "1", and a string "1" that comes after it is quoted."""
    keys: dict[str, None] = {}
    for label in labels:
        key = label if isinstance(label, str) else _encode(label).decode()
        while key in keys:
            key = f'"{key}"'
        keys[key] = None
    return list(keys)


def _chosen(options: Sequence[Any], best: np.ndarray) -> list[Any]:
    options_or_none = [*options, None]
    return [options_or_none[index] for index in best.tolist()]


def _by_name(labels: Sequence[Any], table: np.ndarray, widths: np.ndarray) -> Any:
    """For each row of `table`, its first `widths[row]` numbers by label."""
    keys, rows = json_keys(labels), table.tolist()
    for short in (widths < len(keys)).nonzero()[0].tolist():
        del rows[short][widths[short] :]
    return map(dict, map(zip, repeat(keys), rows))
