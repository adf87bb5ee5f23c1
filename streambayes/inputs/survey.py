"""Decides how to read each column from a sample, where the data is at hand before it is learned."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from streambayes.inputs.kinds import CATEGORICAL, COUNT, NUMERIC
from streambayes.inputs.numbers import possible_marks
from streambayes.inputs.profile import Profile
from streambayes.inputs.reading import Reading
from streambayes.inputs.values import MISSING

_ENOUGH = 20  # values, to say that they never repeat


class AmbiguousNumber(ValueError):
    """A number such as "1,234", in a sample that does not show its decimal mark."""

    def __init__(self, name: Any, value: str) -> None:
        super().__init__(f"{value!r} in column {name!r} can be read in two ways")
        self.name = name
        self.value = value


def survey(
    sample: Mapping[Any, Sequence[Any]],
    kinds: Mapping[Any, str] | None = None,
    decimal: str | None = None,
    missing: Iterable[str] | None = None,
    doubtful: str = ",",
    known: Mapping[Any, Reading] | None = None,
) -> dict[Any, Reading]:
    """A reading for each column of `sample`, whose values must be in their own order.

    `kinds`, `decimal` and `missing` override what the values show. A column that does not show its
    decimal mark takes that of the others. If none does, a `doubtful` mark before three digits
    raises `AmbiguousNumber`. A column of lists, or one with no values and no given kind, is left
    for the model to judge, and gets no reading. `known` has the readings that a model has already,
    whose formats hold where neither the arguments nor the values give one.

    >>> survey({"price": ["1.250", "980"], "rate": ["0,5", "NA"]})["price"].number("1.250")
    1250.0
    """
    kinds = kinds or {}
    given = Reading(CATEGORICAL, decimal, MISSING if missing is None else frozenset(missing))
    profiles = {
        name: _profile(values, given)
        for name, values in sample.items()
        if not any(isinstance(value, list | dict) for value in values)
    }
    marks = {profile.decimal for profile in profiles.values()} - {None}
    common_mark = marks.pop() if len(marks) == 1 else None
    readings = {}
    for name, profile in profiles.items():
        if name not in kinds and not profile.values:
            continue
        reading = profile.reading(kinds.get(name) or profile.kind(name), given)
        earlier = (known or {}).get(name)
        if earlier and missing is None:
            reading = replace(reading, missing=earlier.missing)
        if reading.kind in (NUMERIC, COUNT) and reading.decimal is None:
            reading = replace(reading, decimal=common_mark or (earlier and earlier.decimal) or None)
            if reading.decimal is None:
                _refuse_doubtful(name, sample[name], doubtful)
        unique = profile.values >= _ENOUGH and profile.distinct > 0.98 * profile.values
        readings[name] = replace(reading, never_repeats=unique)
    return readings


def _profile(values: Sequence[Any], given: Reading) -> Profile:
    profile = Profile()
    for value in values:
        if not given.has_own_markers or not given.is_missing(value):
            profile.add(value)
    return profile


def _refuse_doubtful(name: Any, values: Sequence[Any], doubtful: str) -> None:
    for value in values:
        has_mark = isinstance(value, str) and any(mark in value for mark in doubtful)
        if has_mark and len(possible_marks(value)) == 2:
            raise AmbiguousNumber(name, value)
