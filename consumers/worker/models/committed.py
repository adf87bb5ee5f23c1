"""Read a whole model from outside the group, whose workers may be running."""

from contextlib import closing
from functools import partial

import streambayes as sb
from consumers.errors import UserError
from consumers.kafka.client import Client
from consumers.settings import Settings
from consumers.worker.models.loading import load_shard, merged, read_journals
from consumers.worker.models.shard import ShardStore
from consumers.worker.state.follower import Follower
from consumers.worker.state.group import GroupState
from consumers.worker.state.keys import INITIAL_MODEL, ShardId
from consumers.worker.state.reader import check_stall


def committed_model(settings: Settings, client: Client) -> sb.BayesClassifier:
    """Every shard as of its last commit, merged."""
    topics = settings.internal_topics
    counts = client.partition_counts()
    waiting = partial(check_stall, settings)
    group = GroupState()
    if topics.models in counts and topics.state in counts:
        with closing(Follower(settings, client)) as follower:
            group = follower.catch_up(waiting)
    tasks = sorted(group.snapshots_of(INITIAL_MODEL))
    if not tasks:
        raise UserError(
            f"group '{settings.kafka.group}' has no model in topic '{topics.models}'; "
            "check kafka.group, or start a worker first"
        )
    shards = [ShardId(INITIAL_MODEL, task) for task in tasks]
    stores = [ShardStore(settings, shard, group, counts[topics.state]) for shard in shards]
    read_journals(client, stores, waiting)
    return merged(filter(None, map(load_shard, stores)))
