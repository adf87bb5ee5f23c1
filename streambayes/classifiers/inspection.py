"""What a classifier can say about itself: its classes, attributes, statistics and reasons."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from streambayes.classifiers.core import Core
from streambayes.classifiers.streaming import StreamingClassifier
from streambayes.engine.fields import Array, Vector
from streambayes.explanations import Explanation, describe, explain
from streambayes.inputs.admission import add_in_order, given_attributes
from streambayes.inputs.buffer import OneRow
from streambayes.inputs.encoder import Row
from streambayes.inputs.findings import Finding, findings
from streambayes.inputs.kinds import COUNT, IGNORE
from streambayes.inputs.reading import Reading
from streambayes.inputs.rows import DISCARDED
from streambayes.inputs.schema import COUNTS, Schema
from streambayes.inputs.values import Label, Name, as_label
from streambayes.statistics.census import DROPPED


class InspectableClassifier(StreamingClassifier):
    @contextmanager
    def _held(self) -> Iterator[Core]:
        """The core, locked and consistent."""
        with self._lock:
            self._core.repair()
            yield self._core

    @property
    def classes(self) -> list[Label]:
        """The labels, in order of first appearance."""
        with self._held() as core:
            return list(core.schema.classes)

    @property
    def class_counts(self) -> dict[Label, float]:
        """The total weight learned for each label. It never decays."""
        with self._held() as core:
            return dict(zip(core.schema.classes, core.state.prior.total.tolist(), strict=False))

    @property
    def dropped(self) -> dict[str, int]:
        """How many "classes", "attributes", "categories" and "words" it has ever dropped."""
        with self._held() as core:
            return dict(zip(DROPPED, core.state.census.dropped.tolist(), strict=True))

    @property
    def nbytes(self) -> int:
        """The bytes that its arrays take. Each category or word takes about 150 more."""
        with self._held() as core:
            leaves = core.state.leaves()
            return sum(each.__get__(block).nbytes for block, each in leaves if type(each) is Array)

    @property
    def attributes(self) -> dict[Name, str]:
        """The kind of each attribute."""
        with self._held() as core:
            return {name: kind for name, kind, _ in _named(core.schema)}

    @property
    def readings(self) -> dict[Name, Reading]:
        """How each attribute is read. Timestamps that it leaves out have the kind "ignore"."""
        with self._held() as core:
            return {name: attribute.reading for name, attribute in core.schema.by_name.items()}

    def read_as(self, readings: Mapping[Any, Reading]) -> None:
        """Fix how attributes that it has not yet met will be read. `kinds` still has its say."""
        with self._held() as core:
            new = given_attributes(core.schema, core.encoder.kinds, readings)
            core.is_sound = False
            add_in_order(core.schema, new)
            core.make_room()
            core.encoder.switch(core.schema)
            core.end_learning()

    @property
    def never_repeating(self) -> list[Name]:
        """The attributes with hundreds of categories of which hardly any has come twice."""
        with self._held() as core:
            uses = core.state.coverage.cell_uses
            return [name for name, each in core.schema.by_name.items() if each.never_repeats(uses)]

    def as_class(self, label: Any) -> Label:
        """The class that `label` would be learned as: 0 for "0", if 0 is a class already."""
        with self._held() as core:
            return core.schema.as_class(as_label(label))

    def inspect_one(self, x: Row) -> dict[Name, Finding]:
        """For each attribute of `x`: its value as it is read, and whether the model can use it."""
        with self._held() as core:
            return findings(core.encoder, x)

    @property
    def weights(self) -> dict[Name, float]:
        """The weight of each attribute. All counts form one term, and show its weight."""
        with self._held() as core:
            weights = self._weights().tolist()
            return {name: weights[number] for name, _, number in _named(core.schema)}

    def _prior(self) -> dict[Label, float]:
        """The weight of each class, after forgetting."""
        with self._held() as core:
            return dict(zip(core.schema.classes, core.state.prior.weight.tolist(), strict=False))

    def _mean(self, label: Label, name: Name) -> float:
        """A class's mean of a numeric attribute; 0 if it has none."""
        with self._held() as core:
            number = core.schema.class_numbers.get(label)
            attribute = core.schema.by_name.get(name)
            if number is None or attribute is None:
                return 0.0
            return core.state.moments.mean.item(number, attribute.number)

    def _reading(self, name: Name) -> Reading | None:
        attribute = self._core.schema.by_name.get(name)
        return attribute.reading if attribute else None

    def _weights(self) -> Vector:
        return np.ones(len(self._core.schema.attributes))

    def statistics(self) -> dict[Label, dict[str, Any]]:
        """For each class: `count`, and the `mean`, `variance` and `covariance` of its numbers.

        Sums of squares are divided by n, without smoothing. `covariance[a][b]` is over the rows
        that held both, and empty for a naive classifier.
        """
        model = copy.copy(self)
        core = model._core
        core.flush()
        moments = core.state.moments
        result = {}
        for c, (label, count) in enumerate(model.class_counts.items()):
            held = {core.schema.attributes[a].name: a for a in np.flatnonzero(moments.count[c])}
            variance = moments.squares[c] / np.maximum(moments.count[c], 1e-300)
            result[label] = {
                "count": count,
                "mean": {name: moments.mean.item(c, a) for name, a in held.items()},
                "variance": {name: variance.item(a) for name, a in held.items()},
                "covariance": _covariances(core, c) if core.schema.joint else {},
            }
        return result

    def explain_one(self, x: Row) -> Explanation:
        """For each class, what `PRIOR` and each attribute of `x` add to its score.

        The probabilities are the softmax of the sums. Missing and unknown values add nothing.
        """
        with self._held() as core:
            row = self._encode_to_predict(x)
            codes = row.rows.codes[: row.entries()].tolist()
            values = row.rows.values[: row.entries()].tolist()
            part = OneRow()
            part.rows.receipts = DISCARDED

            def score(entries: list[int]) -> Vector:
                part.replace([codes[i] for i in entries], [values[i] for i in entries])
                core.run_to_end(part.address)
                return core.state.terms.score[: len(core.schema.classes)].copy()

            return explain(core.schema, core.encoder.flat(x), codes, score)

    def debug_one(self, x: Row) -> str:
        """`explain_one` as a table, with the attributes that matter most at the top."""
        with self._lock:
            return describe(
                self.explain_one(x), self._core.encoder.flat(x), self.predict_proba_one(x)
            )


def _named(schema: Schema) -> Iterator[tuple[Name, str, int]]:
    """The name, kind and number of each attribute. All counts share one number."""
    for name, each in schema.by_name.items():
        if each.kind not in (IGNORE, COUNT):
            yield name, each.kind, each.number
    yield from ((name, COUNT, COUNTS) for name in schema.attributes[COUNTS].cells)


def _covariances(core: Core, c: int) -> dict[Name, dict[Name, float]]:
    names = [core.schema.attributes[number].name for number in core.schema.joint]
    counts = core.state.covariance.count[c].tolist()
    products = core.state.covariance.products[c].tolist()
    return {
        a: {b: products[i][j] / counts[i][j] for j, b in enumerate(names) if counts[i][j]}
        for i, a in enumerate(names)
        if counts[i][i]
    }
