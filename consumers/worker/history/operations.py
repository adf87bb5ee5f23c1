"""What an operator can do to a group's model. Its workers may be running or stopped."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import streambayes as sb
from consumers.errors import UserError
from consumers.kafka.client import Client
from consumers.settings import Settings
from consumers.worker.history.catalogue import SCHEDULED, find
from consumers.worker.history.view import GroupView, with_view
from consumers.worker.history.writer import Draft, write
from consumers.worker.models import stored
from consumers.worker.models.definition import challenger_name
from consumers.worker.models.stored import KeyTable, Stored
from consumers.worker.state.records import Checkpoint


class Replacement(NamedTuple):
    """A model to install. If the workers run it under a `name`, they go on from their shards."""

    model: Stored
    reason: str
    name: str | None = None


def checkpoints(settings: Settings, client: Client) -> list[Checkpoint]:
    by_version = with_view(settings, client, lambda view: view.group.checkpoints)
    return [by_version[version] for version in sorted(by_version)]


def exported(
    settings: Settings, client: Client, at: str | None = None, key: str | None = None
) -> sb.BayesClassifier | sb.PerKey:
    """The served model as committed, or as of a checkpoint; or only the model of one key."""

    def read(view: GroupView) -> Stored:
        if at is None:
            return view.model(view.served_name)
        return view.model_at(find(view.group.checkpoints, at))

    model = with_view(settings, client, read)
    if key is None:
        return model.to_model() if isinstance(model, KeyTable) else model
    table = _table(model)
    if key not in table.entries:
        raise UserError(f"there is no model for {table.per} {key!r}")
    return KeyTable(table.per, table.template, {key: table.entries[key]}).to_model().models[key]


def take_checkpoint(settings: Settings, client: Client) -> Checkpoint:
    def plan(view: GroupView) -> list[Draft]:
        return [Draft(view.group.version + 1, view.model(view.served_name), "on demand")]

    return write(settings, client, plan)[0]


def take_scheduled_checkpoint(settings: Settings, client: Client) -> Checkpoint | None:
    """None, if nothing has been learned since the last."""

    def plan(view: GroupView) -> list[Draft]:
        model = view.model(view.served_name)
        last = view.group.checkpoints.get(view.group.version)
        if last and (last.labels, last.scores) == (stored.labels_in(model), view.scores()):
            return []
        return [Draft(view.group.version + 1, model, SCHEDULED if last else "first")]

    return next(iter(write(settings, client, plan)), None)


def rollback(settings: Settings, client: Client, to: str) -> Checkpoint:
    def choose(view: GroupView, _: Stored) -> Replacement:
        checkpoint = find(view.group.checkpoints, to)
        return Replacement(view.model_at(checkpoint), f"rollback to {checkpoint.version}")

    return _install(settings, client, choose)


def deploy(settings: Settings, client: Client, model: Any, file_name: str) -> Checkpoint:
    def choose(view: GroupView, _: Stored) -> Replacement:
        return Replacement(stored.from_file(model, view.per, file_name), f"deploy {file_name}")

    return _install(settings, client, choose)


def change_arguments(settings: Settings, client: Client, changes: Mapping[str, Any]) -> Checkpoint:
    def choose(view: GroupView, served: Stored) -> Replacement:
        reason = "set " + ", ".join(f"{name}={value!r}" for name, value in changes.items())
        return Replacement(_with_arguments(served, changes), reason, view.served_name)

    return _install(settings, client, choose)


def promote(settings: Settings, client: Client, title: str) -> Checkpoint:
    names = {each.title: challenger_name(each) for each in settings.challengers}
    if title not in names:
        known = f"they are {', '.join(names)}" if names else "the settings have none"
        raise UserError(f"there is no challenger {title!r} under [[challengers]]; {known}")

    def choose(view: GroupView, _: Stored) -> Replacement:
        if not view.group.snapshots_of(names[title]):
            raise UserError(f"no worker has run the challenger {title!r} with these settings yet")
        return Replacement(view.model(names[title]), f"promote {title}", names[title])

    return _install(settings, client, choose)


def forget(settings: Settings, client: Client, key: str) -> Checkpoint:
    """Take a key out of every model and every checkpoint. It is safe to do so again."""
    digest = stored.digest(key)

    def plan(view: GroupView) -> list[Draft]:
        table = _table(view.model(view.served_name)).without([digest])
        return [Draft(view.group.version + 1, table, "forget a key", forgets=digest)]

    def rewrite(version: int, view: GroupView) -> list[Draft]:
        old = view.group.checkpoints.get(version)
        return [Draft(version, view.model_at(old), old.reason, old.installs)] if old else []

    (checkpoint,) = write(settings, client, plan)
    for earlier in checkpoints(settings, client):
        if earlier.version < checkpoint.version:
            write(settings, client, partial(rewrite, earlier.version))
    return checkpoint


def _install(
    settings: Settings, client: Client, choose: Callable[[GroupView, Stored], Replacement]
) -> Checkpoint:
    """The one way in which the served model is replaced. The version before it undoes that."""

    def plan(view: GroupView) -> list[Draft]:
        served = view.model(view.served_name)
        model, reason, name = choose(view, served)
        classifier = stored.classifier_of(model)
        settings.model.decision_rule(classifier)
        classifier.warm_up()  # workers that share this machine's cache need not compile it
        version = view.group.version + 2
        if name is None or not view.is_fully_stored(name):
            name = f"version-{version}"
        return [Draft(version - 1, served, f"before {reason}"), Draft(version, model, reason, name)]

    return write(settings, client, plan)[-1]


def _with_arguments(model: Stored, changes: Mapping[str, Any]) -> Stored:
    try:
        if not isinstance(model, KeyTable):
            _learned_sample(model).with_arguments(changes)
            return model.with_arguments(changes)
        template = stored.classifier_of(model)
        _learned_sample(template).with_arguments(changes)
        changed = KeyTable(model.per, stored.pack(template.with_arguments(changes)), model.entries)
        return KeyTable.of(changed.to_model())
    except (TypeError, ValueError) as error:
        raise UserError(f"--set: {error}") from None


def _learned_sample(model: sb.BayesClassifier) -> sb.BayesClassifier:
    """An empty model takes any change, but the workers may have learned something by then."""
    sample = model.clone()
    sample.learn_one({}, 0)
    return sample


def _table(model: Stored) -> KeyTable:
    if not isinstance(model, KeyTable):
        raise UserError("the group has one model, and no keys; see model.per")
    return model
