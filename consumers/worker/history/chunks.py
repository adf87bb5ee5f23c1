"""The models of the checkpoints, in the checkpoints topic."""

from contextlib import closing
from functools import partial
from zlib import crc32

from consumers.errors import UserError
from consumers.kafka.client import Client, Partition
from consumers.settings import Settings
from consumers.worker.state import keys
from consumers.worker.state.reader import TopicReader, check_stall
from consumers.worker.state.records import Checkpoint


def chunk_keys(checkpoint: Checkpoint) -> list[bytes]:
    return [keys.make(keys.CHUNK, checkpoint.version, n) for n in range(checkpoint.chunks)]


def read_checkpoint(settings: Settings, client: Client, checkpoint: Checkpoint) -> bytes:
    topic = settings.internal_topics.checkpoints
    wanted = chunk_keys(checkpoint)
    chunks: dict[bytes, bytes] = {}
    with closing(TopicReader(client, [Partition(topic, 0)], checkpoint.offset)) as reader:
        for records in reader.read_to_end(partial(check_stall, settings)):
            for key, value in zip(records.keys, records.values, strict=True):
                if value is not None and key in wanted:
                    chunks.setdefault(key, value)
            if len(chunks) == len(wanted):
                break
    data = b"".join(chunks.get(key, b"") for key in wanted)
    if crc32(data) != checkpoint.checksum:
        raise UserError(
            f"the model of version {checkpoint.version} is no longer in topic '{topic}'; "
            "if that topic was deleted, bring it back, or start afresh under a new kafka.group"
        )
    return data
