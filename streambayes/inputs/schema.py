"""Gives numbers to the classes, attributes, categories and words that a model has met."""

import operator
from collections.abc import Iterable
from copy import copy
from itertools import compress, count, filterfalse
from typing import Any

import numpy as np

from streambayes.engine.fields import Vector
from streambayes.inputs.attribute import Attribute
from streambayes.inputs.codes import BAG, CATEGORY, NUMBER, code_of
from streambayes.inputs.kinds import CATEGORICAL, NUMERIC, TEXT
from streambayes.inputs.values import (
    Label,
    Name,
    as_label,
    as_name,
)

SHARED = 0  # two made-up attributes: for terms of the whole row, and for all counts
COUNTS = 1
LEADING = 512  # this many attributes, the first met, take part in comparisons of whole rows

MOST_ATTRIBUTES = 10_000
MOST_CATEGORIES = 16_384  # of one attribute
MOST_CELLS = 131_072  # categories and words of all attributes together
_TAGS = {NUMERIC: NUMBER, CATEGORICAL: CATEGORY, TEXT: BAG}


class Schema:
    def __init__(self, most_joint: int) -> None:
        self.most_joint = most_joint
        self.classes: list[Label] = []
        self.class_numbers: dict[Label, int] = {}
        self.attributes = [Attribute(SHARED, None, TEXT), Attribute(COUNTS, None, TEXT)]
        self.by_name: dict[Name, Attribute] = {}
        self.texts: list[Attribute] = []
        self.codes: dict[Name, int] = {}  # for the reader
        self.spellings: list[dict[Any, int]] = [{}, {}]  # each attribute's, for the reader
        self.owners: list[int] = []  # the attribute of each cell
        self.joint: list[int] = []  # the numeric attributes that covariances cover
        self.widest = 0  # the most attributes that a learned row had
        self.grown = True  # whether the arrays have yet to follow a change
        self.cell_room = 0  # how many cells the arrays have room for
        self.most_cells = MOST_CELLS
        self.full = False  # whether a limit was passed, so that rare entries must go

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
            self.grown = True
        return self.class_numbers[label]

    def add_classes(self, labels: Iterable[Label]) -> None:
        for label in labels:
            self.add_class(label)

    def set_classes(self, labels: list[Label]) -> None:
        self.classes = []
        self.class_numbers = {}
        self.add_classes(labels)

    def afford(self, cells: int) -> None:
        """Set how many cells there are bytes for, which falls as classes come."""
        self.most_cells = min(cells, MOST_CELLS)
        self.full |= len(self.owners) > self.most_cells

    def add_attribute(self, name: Name, kind: str, trial: list[int] | None = None) -> Attribute:
        attribute = self.by_name[name] = Attribute(len(self.attributes), name, kind)
        self.attributes.append(attribute)
        self.spellings.append(attribute.cells if kind == TEXT else attribute.spellings)
        self.texts += [attribute] * (kind == TEXT)
        self.set_kind(attribute, kind, trial)
        self.full |= len(self.by_name) > MOST_ATTRIBUTES
        return attribute

    def set_kind(self, attribute: Attribute, kind: str, trial: list[int] | None = None) -> None:
        attribute.kind = kind
        attribute.trial = trial
        self.grown = True
        self.codes[attribute.name] = code_of(attribute.number, _TAGS[kind])
        if trial:
            del self.codes[attribute.name]  # so that the encoder sees each value
        if kind == NUMERIC and len(self.joint) < self.most_joint:
            self.joint += [attribute.number] * (attribute.number not in self.joint)

    def resolve_kinds(self, uses: Vector, cell_uses: Vector) -> None:
        """After a merge, decide the kind of each attribute that the parts disagreed on."""
        for each in self.attributes:
            if each.kind == NUMERIC and each.cells and each.is_mostly_words(uses, cell_uses):
                self.set_kind(each, CATEGORICAL)
                each.spellings.update(each.cells)

    def add_cell(self, attribute: Attribute, key: Any) -> int:
        cell = attribute.cells.get(key)
        if cell is None:
            cell = attribute.cells[key] = len(self.owners)
            self.owners.append(attribute.number)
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
            moves["classes"][number] = self.add_class(other.classes[number])
        for number in attributes:
            theirs = other.attributes[number]
            ours = self.attributes[number] if number <= COUNTS else self.by_name.get(theirs.name)
            if ours is None:
                ours = self.add_attribute(theirs.name, theirs.kind, copy(theirs.trial))
            elif theirs.kind == NUMERIC != ours.kind:
                self.set_kind(ours, NUMERIC)  # until `resolve_kinds` has the counts to decide
            moves["attributes"][number] = ours.number
            old = np.fromiter(theirs.cells.values(), np.int64, len(theirs.cells))
            stays = np.ones(len(old), bool) if cells is None else cells.take(old, mode="clip")
            keys = list(compress(theirs.cells, stays.tolist()))
            self.add_cells(ours, list(filterfalse(ours.cells.__contains__, keys)))
            moves["cells"][old[stays]] = np.fromiter(map(ours.cells.get, keys), int, len(keys))
            if ours.kind == CATEGORICAL:
                ours.spellings.update(ours.cells)
        leading = moves["attributes"][:LEADING]
        moves["leading"] = np.where(leading < LEADING, leading, -1)
        positions = {number: position for position, number in enumerate(self.joint)}
        moves["joint"][:] = [positions.get(moves["attributes"][n], -1) for n in other.joint]
        self.widest = max(self.widest, other.widest)
        return moves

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
        kept = [SHARED, COUNTS, *_better_half(numbers, worth, MOST_ATTRIBUTES).tolist()]
        pools = []
        for attribute in map(self.attributes.__getitem__, kept):
            cells = np.fromiter(attribute.cells.values(), np.int64)
            limit = MOST_CATEGORIES if attribute.kind == CATEGORICAL else len(cells)
            pools.append(_better_half(cells, cell_worth, limit))
        stays = np.zeros(len(self.owners), bool)
        stays[_better_half(np.sort(np.concatenate(pools)), cell_worth, self.most_cells)] = True
        thin = Schema(self.most_joint)
        return thin, thin.adopt(self, kept, stays)

    def to_data(self) -> dict[str, Any]:
        trials = [(each.number, *each.trial) for each in self.attributes if each.trial]
        return {
            "classes": list(self.classes),
            "attributes": [(each.name, each.kind, list(each.cells)) for each in self.attributes],
            **({"trials": trials} if trials else {}),
            "owners": list(self.owners),
            "joint": list(self.joint),
            "widest": self.widest,
        }

    def restore(self, data: dict[str, Any]) -> None:
        for label in data["classes"]:
            self.add_class(as_label(label))
        for name, kind, _ in data["attributes"][COUNTS + 1 :]:
            self.add_attribute(as_name(hashable(name)), kind)
        for number, values, words in data.get("trials", ()):
            attribute = self.by_name[self.attributes[number].name]
            self.set_kind(attribute, attribute.kind, [int(values), int(words)])
        self.owners, self.joint = (list(map(operator.index, data[k])) for k in ("owners", "joint"))
        self.widest = operator.index(data["widest"])
        numbers = set(range(len(self.attributes)))
        kinds = {attribute.kind for attribute in self.attributes}
        if not (
            numbers.issuperset(self.owners + self.joint)
            and 0 <= self.widest <= 2 * MOST_ATTRIBUTES
            and kinds <= {NUMERIC, CATEGORICAL, TEXT}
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
            if attribute.kind == CATEGORICAL:
                attribute.spellings.update(attribute.cells)


def hashable(name: Any) -> Name:
    """A name as it was before a model file turned its tuple into a list."""
    return tuple(name) if isinstance(name, list) else name


def _better_half(numbers: Vector, worth: Vector, limit: int) -> Vector:
    """All of `numbers` if they fit `limit`; else the `limit / 2` best, and of equals the newer."""
    if len(numbers) <= limit:
        return numbers
    return np.sort(numbers[np.argsort(worth[numbers], kind="stable")[-(limit // 2) :]])
