"""One attribute: how it is read, its categories, and the trial in which its first values count."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streambayes.engine.fields import Vector
from streambayes.inputs import codes, plans
from streambayes.inputs.kinds import BAG, CATEGORICAL, COUNT, IGNORE, NUMERIC, TEXT
from streambayes.inputs.profile import TRIAL, Profile, is_quantity
from streambayes.inputs.reading import Reading
from streambayes.inputs.values import is_filler

_STRAYS = 2  # words, after which numbers may still show an attribute to be numeric
_PREVAILING = 4  # words for each number, at which a numeric attribute was misjudged
_LONGEST_SPELLING = 200
_PLANS = {
    NUMERIC: (plans.AS_NUMBER, codes.NUMBER),
    CATEGORICAL: (plans.AS_CATEGORY, codes.CATEGORY),
    TEXT: (plans.AS_TEXT, codes.BAG),
    BAG: (plans.AS_BAG, codes.BAG),
    IGNORE: (plans.SKIPPED, codes.NUMBER),
    COUNT: (plans.ONLY_MISSING, codes.NUMBER),
}
_PRECEDENCE = (CATEGORICAL, NUMERIC, IGNORE, TEXT, BAG, COUNT)  # in a merge, the later one wins


@dataclass(slots=True)
class Attribute:
    number: int
    name: Any
    reading: Reading
    is_guessed: bool = False
    """Whether its values, and no declaration or survey, gave it its kind."""
    trial: Profile | None = None
    """Its first values, for as long as they may change its reading."""
    cells: dict[Any, int] = field(default_factory=dict)
    """The cell, which is a row of the table of counts, of each category or word."""
    spellings: dict[Any, int] = field(default_factory=dict)
    """The cells of values as they arrive, to save respelling them; -1 for a missing one."""
    words: Profile | None = None
    """The words that it has had in place of numbers since its trial."""
    is_proven: bool = False
    """Whether it has had so many numbers that no words can change its kind."""

    @property
    def kind(self) -> str:
        return self.reading.kind

    @property
    def plan(self) -> int:
        form, tag = _PLANS[self.kind]
        if self.trial:
            form = plans.ONLY_MISSING
        elif self.kind == NUMERIC and self.reading.missing_numbers:
            form = plans.IN_PYTHON
        return plans.plan_of(form, codes.code_of(self.number, tag))

    def remember(self, value: Any, cell: int) -> None:
        """Add to `spellings`, within a bound that odd values cannot pass."""
        is_fit = len(value) <= _LONGEST_SPELLING if isinstance(value, str) else cell >= 0
        if is_fit and len(self.spellings) < 2 * len(self.cells) + 32:
            self.spellings[value] = cell

    def judge(self, value: Any) -> Reading | None:
        """Count a learned value in the trial. Returns a reading whenever a verdict is due."""
        trial = self.trial
        assert trial is not None
        trial.add(value)
        if trial.is_conclusive:
            self.trial = None
        elif not trial.is_due:
            return None
        kind = self.kind
        if self.is_guessed:
            kind = trial.kind(self.name, so_far=kind if self.trial else None)
        if self.reading.verbatim:
            return replace(self.reading, kind=NUMERIC if kind == NUMERIC else CATEGORICAL)
        return trial.reading(kind, self.reading)

    def may_reopen(self, value: Any) -> bool:
        """Whether `value`, if new, calls for a new trial: a number after only stray words."""
        if len(self.cells) > _STRAYS or self.trial or not self.is_guessed:
            return False
        return self.kind == CATEGORICAL and is_quantity(value)

    @property
    def counts_words(self) -> bool:
        """Whether it is numeric by a guess that words may yet overturn."""
        if self.is_proven or self.trial or not self.is_guessed:
            return False
        return self.kind == NUMERIC and not self.reading.verbatim

    def is_word(self, value: Any) -> bool:
        """Whether `value` is neither a number nor a way to say that one is missing."""
        category = None if isinstance(value, list) else self.reading.category(value)
        if category is None or is_filler(category):
            return False
        return math.isnan(self.reading.number(value))

    @property
    def words_until_review(self) -> int:
        """Reviews interrupt a batch, so they thin out in a long spell of one word."""
        count = self.words.values if self.words else 0
        step = 16 if count < _PREVAILING * TRIAL else 1024
        return step - count % step

    def reviewed(self, numbers: int) -> Reading:
        """The reading that suits its `words` beside so many numbers. One word alone is a marker."""
        words = self.words
        if not words or words.distinct < 2 or words.values < _PREVAILING * numbers:
            return self.reading
        self.words = None
        return words.reading(words.kind(self.name), self.reading)

    def merged_reading(self, other: "Attribute") -> Reading:
        """The reading for this and its namesake in another model. A finished trial counts most."""
        first, second = sorted((self, other), key=Attribute._standing, reverse=True)
        kinds = {self.kind, other.kind}
        return replace(
            first.reading,
            kind=NUMERIC if kinds == {NUMERIC, CATEGORICAL} and first.is_guessed else first.kind,
            decimal=first.reading.decimal or second.reading.decimal,
            cased=self.reading.cased or other.reading.cased,
            verbatim=self.reading.verbatim and other.reading.verbatim,
        )

    def _standing(self) -> tuple[bool, bool, int, bool]:
        rank = _PRECEDENCE.index(self.kind)
        return not self.is_guessed, not self.trial, rank, self.reading.has_own_markers

    def cells_under(self, reading: Reading) -> dict[Any, int]:
        """Its cells, with the keys that `reading` would give them; none if they no longer fit."""
        if (self.kind == TEXT) != (reading.kind == TEXT) or self.reading.cased != reading.cased:
            return {}
        if self.kind == TEXT or self.reading.verbatim == reading.verbatim:
            return self.cells
        respelt: dict[Any, int] = {}
        for key, cell in self.cells.items():
            tidy = reading.category(key)
            is_free = tidy is not None and tidy not in respelt and tidy not in self.cells
            respelt[tidy if is_free else key] = cell
        return respelt

    def is_mostly_words(self, uses: Vector, cell_uses: Vector) -> bool:
        """Whether it was learned more as real categories than as numbers, in merged models."""
        numbers = uses[self.number] - cell_uses[list(self.cells.values())].sum()
        words = [cell for key, cell in self.cells.items() if not is_filler(key)]
        return (
            cell_uses[words].sum() > numbers and Profile.of(self.cells).kind(self.name) != NUMERIC
        )

    def never_repeats(self, cell_uses: Vector) -> bool:
        """Whether it has had many categories, and hardly any of them twice."""
        if self.kind != CATEGORICAL or len(self.cells) < 500:
            return False
        return bool(cell_uses[np.fromiter(self.cells.values(), int)].mean() < 1.01)

    def reading_data(self) -> dict[str, Any]:
        """What a model file holds beside its name, kind and cells. Defaults are left out."""
        data = self.reading.to_data() | {
            "given": not self.is_guessed,
            "trial": self.trial and self.trial.to_data(),
            "words": self.words and self.words.to_data(),
            "proven": self.is_proven,
        }
        return {key: value for key, value in data.items() if value not in (None, False)}
