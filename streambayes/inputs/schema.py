"""Gives numbers to the classes, attributes, categories and words that a model has met."""

import operator
from collections.abc import Iterable, Mapping
from copy import deepcopy
from itertools import compress, count, filterfalse
from typing import Any

import numpy as np

from streambayes.engine.fields import Vector
from streambayes.inputs import plans
from streambayes.inputs.attribute import Attribute
from streambayes.inputs.codes import NUMBER, code_of
from streambayes.inputs.kinds import BAG, CATEGORICAL, NUMERIC, TEXT
from streambayes.inputs.profile import TRIAL, Profile
from streambayes.inputs.reading import Reading
from streambayes.inputs.values import Label, Name, as_label, as_name, class_key

SHARED = 0  # two made-up attributes: for terms of the whole row, and for all counts
COUNTS = 1
LEADING = 512  # this many attributes, the first met, take part in comparisons of whole rows

MOST_ATTRIBUTES = 10_000
MOST_CATEGORIES = 16_384  # of one attribute
MOST_CELLS = 131_072  # categories and words of all attributes together
NOT_COUNTS = -1
_WORDS = Reading(TEXT)


class Schema:
    def __init__(self, most_joint: int) -> None:
        self.most_joint = most_joint
        self.classes: list[Label] = []
        self.class_numbers: dict[Label, int] = {}
        self.classes_by_key: dict[Label, Label] = {}
        self.attributes = [Attribute(SHARED, None, _WORDS), Attribute(COUNTS, None, _WORDS)]
        self.by_name: dict[Name, Attribute] = {}
        self.bags: dict[Name, Attribute] = {}  # those that are bags or text
        self.count_rows = 0  # first rows that looked like counts of words, or NOT_COUNTS
        self.guesses_counts = False  # whether they showed that new names are such counts
        self.plans: dict[Name, int] = {}  # for the reader
        self.spellings: list[dict[Any, int]] = [{}, {}]  # each attribute's, for the reader
        self.owners: list[int] = []  # the attribute of each cell
        self.joint: list[int] = []  # the numeric attributes that covariances cover
        self.widest = 0  # the most attributes that a learned row had
        self.grown = True  # whether the arrays have yet to follow a change
        self.cell_room = 0  # how many cells the arrays have room for
        self.most_cells = MOST_CELLS
        self.full = False  # whether a limit was passed, so that rare entries must go
        self.doubted: list[Attribute] = []  # numeric ones whose words are due for a review

    @property
    def needs_pause(self) -> bool:
        """Whether the rows so far must run, and the schema be tidied, before more are encoded."""
        return self.full or bool(self.doubted)

    def sizes(self) -> dict[str, int]:
        return {
            "classes": len(self.classes),
            "attributes": len(self.attributes),
            "leading": min(len(self.attributes), LEADING),
            "cells": len(self.owners),
            "joint": len(self.joint),
            "width": self.widest + 2,
        }

    def add_class(self, label: Label) -> int:
        if label not in self.class_numbers:
            self.class_numbers[label] = len(self.classes)
            self.classes.append(label)
            self.classes_by_key.setdefault(class_key(label), label)
            self.grown = True
        return self.class_numbers[label]

    def as_class(self, label: Label, pending: Mapping[Label, Label] = {}) -> Label:
        """The known or `pending` class that `label` spells, as "0" spells 0; else itself.

        `pending` holds classes by their `class_key`.
        """
        if label in self.class_numbers:
            return label
        key = class_key(label)
        return self.classes_by_key.get(key, pending.get(key, label))

    def add_classes(self, labels: Iterable[Label]) -> None:
        for label in labels:
            self.add_class(label)

    def set_classes(self, labels: list[Label]) -> None:
        self.classes = []
        self.class_numbers = {}
        self.classes_by_key = {}
        self.add_classes(labels)

    def afford(self, cells: int) -> None:
        """Set how many cells there are bytes for, which falls as classes come."""
        self.most_cells = min(cells, MOST_CELLS)
        self.full |= len(self.owners) > self.most_cells

    def add_attribute(self, attribute: Attribute) -> Attribute:
        """Give a number to an attribute that has no cells yet."""
        attribute.number = len(self.attributes)
        self.by_name[attribute.name] = attribute
        self.attributes.append(attribute)
        self.spellings.append(attribute.spellings)
        self._follow(attribute)
        self.full |= len(self.by_name) > MOST_ATTRIBUTES
        return attribute

    def set_reading(self, attribute: Attribute, reading: Reading) -> None:
        """Read `attribute` this way from now on. The next thinning clears what no longer fits."""
        if reading != attribute.reading:
            cells = attribute.cells_under(reading)
            self.full |= len(cells) < len(attribute.cells)
            self.full |= attribute.number in self.joint and reading.kind != NUMERIC
            self.bags.pop(attribute.name, None)
            attribute.spellings.clear()
            attribute.reading = reading
            attribute.cells = cells
        self._follow(attribute)

    def _follow(self, attribute: Attribute) -> None:
        """Bring what depends on an attribute's reading and trial up to date."""
        kind = attribute.kind
        self.grown = True
        self.plans[attribute.name] = attribute.plan
        self.spellings[attribute.number] = attribute.cells if kind == TEXT else attribute.spellings
        if kind in (TEXT, BAG):
            self.bags[attribute.name] = attribute
        if kind == NUMERIC and len(self.joint) < self.most_joint:
            self.joint += [attribute.number] * (attribute.number not in self.joint)

    def plan_vector(self, name: Name, positions: list[str]) -> bool:
        """Let the reader take lists under `name`, if their positions are consecutive numbers."""
        is_planned = plans.form_in(self.plans.get(name, 0)) > plans.AS_VECTOR
        if is_planned or name in self.by_name or positions[0] not in self.by_name:
            return False
        first = self.by_name[positions[0]].number
        for number, position in enumerate(positions, first):
            if self.plans.get(position) != plans.plan_of(plans.AS_NUMBER, code_of(number, NUMBER)):
                return False
        self.plans[name] = plans.plan_of(plans.AS_VECTOR + len(positions), code_of(first, NUMBER))
        return True

    def resolve_kinds(self, uses: Vector, cell_uses: Vector) -> None:
        """After a merge, decide between numbers and categories where the parts disagreed."""
        for each in self.attributes:
            is_disputed = each.kind == NUMERIC and each.is_guessed and each.cells
            if is_disputed and each.is_mostly_words(uses, cell_uses):
                self.set_reading(each, each.reading.as_kind(CATEGORICAL))

    def count_word(self, attribute: Attribute, word: Any) -> None:
        """Note a word that a numeric attribute is to learn as missing."""
        if attribute.words_until_review == 1:
            self.doubted.append(attribute)
        attribute.words = attribute.words or Profile()
        attribute.words.add(word)

    def review_words(self, rows: Vector) -> None:
        """Judge the doubted attributes, given in how many `rows` each attribute was learned."""
        for attribute in self.by_name.values():
            if attribute.counts_words and rows[attribute.number] > TRIAL:
                attribute.is_proven = True
                attribute.words = None
        for attribute in self.doubted:
            self.set_reading(attribute, attribute.reviewed(rows[attribute.number]))
        self.doubted = []

    def add_cell(self, attribute: Attribute, key: Any) -> int:
        cell = attribute.cells.get(key)
        if cell is None:
            cell = attribute.cells[key] = len(self.owners)
            self.owners.append(attribute.number)
            is_crowded = len(attribute.cells) > MOST_CATEGORIES
            if is_crowded or cell >= self.cell_room or cell >= self.most_cells:
                self._check_room(attribute)
        return cell

    def add_cells(self, attribute: Attribute, new_keys: list[Any]) -> None:
        attribute.cells.update(zip(new_keys, count(len(self.owners)), strict=False))
        self.owners += [attribute.number] * len(new_keys)
        self._check_room(attribute)

    def _check_room(self, attribute: Attribute) -> None:
        self.grown |= len(self.owners) > self.cell_room
        crowded = attribute.kind == CATEGORICAL and len(attribute.cells) > MOST_CATEGORIES
        self.full |= crowded or len(self.owners) > self.most_cells

    def has_room(self, categories: int, new_cells: int) -> bool:
        """Whether an attribute may have so many `categories`, with `new_cells` more in all."""
        return categories <= MOST_CATEGORIES and len(self.owners) + new_cells <= self.most_cells

    def widen(self, width: int) -> bool:
        """Allow for learned rows of `width` attributes. Returns whether that is wider."""
        width = min(width, len(self.by_name))
        if width <= self.widest:
            return False
        self.widest = width
        self.grown = True
        return True

    def adopt(
        self,
        other: "Schema",
        attributes: Iterable[int],
        cells: Vector | None = None,
        classes: Iterable[int] | None = None,
    ) -> dict[str, Vector]:
        """Add the given attributes and classes of `other`, and its cells where `cells` is true.

        Returns the number here of each index of `other`, by axis; -1 where it was left out.
        """
        moves = {axis: np.full(size, -1) for axis, size in other.sizes().items() if axis != "width"}
        for number in range(len(other.classes)) if classes is None else classes:
            label = other.classes[number]
            twin = self.as_class(label)
            if twin not in other.class_numbers and self.class_numbers[twin] not in moves["classes"]:
                label = twin
            moves["classes"][number] = self.add_class(label)
        for number in attributes:
            theirs = other.attributes[number]
            ours = self.attributes[number] if number <= COUNTS else self._adopt_attribute(theirs)
            moves["attributes"][number] = ours.number
            their_cells = theirs.cells_under(ours.reading)
            if their_cells:
                self._adopt_cells(ours, their_cells, cells, moves["cells"])
        leading = moves["attributes"][:LEADING]
        moves["leading"] = np.where(leading < LEADING, leading, -1)
        positions = {number: position for position, number in enumerate(self.joint)}
        moves["joint"][:] = [positions.get(moves["attributes"][n], -1) for n in other.joint]
        self.widest = max(self.widest, other.widest)
        self.guesses_counts |= other.guesses_counts
        rows = (self.count_rows, other.count_rows)
        self.count_rows = NOT_COUNTS if NOT_COUNTS in rows else max(rows)
        return moves

    def _adopt_cells(
        self, ours: Attribute, theirs: dict[Any, int], wanted: Vector | None, moves: Vector
    ) -> None:
        old = np.fromiter(theirs.values(), np.int64, len(theirs))
        stays = np.ones(len(old), bool) if wanted is None else wanted.take(old, mode="clip")
        keys = list(compress(theirs, stays.tobytes()))
        if ours.cells:
            self.add_cells(ours, list(filterfalse(ours.cells.__contains__, keys)))
            moves[old[stays]] = np.fromiter(map(ours.cells.get, keys), int, len(keys))
        else:  # the same, without looking anything up
            moves[old[stays]] = len(self.owners) + np.arange(len(keys))
            self.add_cells(ours, keys)

    def _adopt_attribute(self, theirs: Attribute) -> Attribute:
        ours = self.by_name.get(theirs.name)
        if ours is None:
            trial = theirs.trial and deepcopy(theirs.trial)
            new = Attribute(0, theirs.name, theirs.reading, theirs.is_guessed, trial)
            new.words = theirs.words and deepcopy(theirs.words)
            new.is_proven = theirs.is_proven
            return self.add_attribute(new)
        if ours.reading != theirs.reading or ours.trial:
            reading = ours.merged_reading(theirs)
            if ours.kind != theirs.kind or not theirs.trial:
                ours.trial = None
            self.set_reading(ours, reading)
        ours.is_guessed &= theirs.is_guessed
        return ours

    def learned(
        self, classes: int, uses: Vector, cell_uses: Vector
    ) -> tuple["Schema", dict[str, Vector]]:
        """A schema of only what was learned, however far a change of this one got."""
        used = np.flatnonzero(uses[: len(self.attributes)]).tolist()
        cells = np.append(cell_uses[: len(self.owners)] > 0, False)
        schema = Schema(self.most_joint)
        return schema, schema.adopt(self, sorted({SHARED, COUNTS, *used}), cells, range(classes))

    def thinned(self, worth: Vector, cell_worth: Vector) -> tuple["Schema", dict[str, Vector]]:
        """A schema with the better half of whatever passed its limit, and the moves into it."""
        numbers = np.arange(COUNTS + 1, len(self.attributes))
        kept = {SHARED, COUNTS, *_better_half(numbers, worth, MOST_ATTRIBUTES).tolist()}
        stays = np.ones(len(self.owners), bool)
        for attribute in self.attributes:
            is_crowded = attribute.kind == CATEGORICAL and len(attribute.cells) > MOST_CATEGORIES
            if is_crowded or attribute.number not in kept:
                cells = np.fromiter(attribute.cells.values(), np.int64, len(attribute.cells))
                stays[cells] = False
                stays[_better_half(cells, cell_worth, MOST_CATEGORIES)] = attribute.number in kept
        best = _better_half(np.flatnonzero(stays), cell_worth, self.most_cells)
        stays[:] = False
        stays[best] = True
        thin = Schema(self.most_joint)
        return thin, thin.adopt(self, sorted(kept), stays)

    def to_data(self) -> dict[str, Any]:
        return {
            "classes": list(self.classes),
            "attributes": [(each.name, each.kind, list(each.cells)) for each in self.attributes],
            "readings": [each.reading_data() for each in self.attributes[COUNTS + 1 :]],
            "count_rows": self.count_rows,
            "guesses_counts": self.guesses_counts,
            "owners": list(self.owners),
            "joint": list(self.joint),
            "widest": self.widest,
        }

    def restore(self, data: dict[str, Any]) -> None:
        for label in data["classes"]:
            self.add_class(as_label(label))
        named = data["attributes"][COUNTS + 1 :]
        for (name, kind, _), stored in zip(named, data["readings"], strict=True):
            trial = Profile.from_data(stored["trial"]) if "trial" in stored else None
            reading = Reading.from_data(kind, stored)
            is_guessed = not stored.get("given")
            attribute = Attribute(0, as_name(hashable(name)), reading, is_guessed, trial)
            attribute.words = Profile.from_data(stored["words"]) if "words" in stored else None
            attribute.is_proven = bool(stored.get("proven"))
            self.add_attribute(attribute)
        self.count_rows = operator.index(data["count_rows"])
        self.guesses_counts = bool(data["guesses_counts"])
        self.owners, self.joint = (list(map(operator.index, data[k])) for k in ("owners", "joint"))
        self.widest = operator.index(data["widest"])
        numbers = set(range(len(self.attributes)))
        if not (
            numbers.issuperset(self.owners + self.joint)
            and 0 <= self.widest <= 2 * MOST_ATTRIBUTES
            and len(set(self.joint)) == len(self.joint) <= self.most_joint
        ):
            raise ValueError("its attributes do not add up")
        cells = np.argsort(self.owners, kind="stable")
        ends = np.cumsum(np.bincount(np.array(self.owners, int), minlength=len(numbers)))
        pools = np.split(cells, ends[:-1])
        for attribute, (*_, keys), pool in zip(
            self.attributes, data["attributes"], pools, strict=True
        ):
            keys = map(hashable, keys) if attribute.number == COUNTS else keys
            attribute.cells.update(zip(keys, pool.tolist(), strict=True))


def hashable(name: Any) -> Name:
    """A name as it was before a model file turned its tuple into a list."""
    return tuple(name) if isinstance(name, list) else name


def _better_half(numbers: Vector, worth: Vector, limit: int) -> Vector:
    """All of `numbers` if they fit `limit`; else the `limit / 2` best, and of equals the newer."""
    if len(numbers) <= limit:
        return numbers
    wanted = max(limit // 2, 1)
    values = worth[numbers]
    least = np.partition(values, -wanted)[-wanted]
    is_kept = values > least
    equals = np.flatnonzero(values == least)
    is_kept[equals[np.count_nonzero(is_kept) - wanted :]] = True
    return numbers[is_kept]
