from contextlib import ExitStack, closing

import pytest

from tests.consumers.worker.stage import Stage


@pytest.fixture
def make_stage(broker):
    with ExitStack() as stack:

        def make(client="confluent", partitions=1, label_partitions=0, **tables):
            tables["kafka"] = {"client": client} | tables.get("kafka", {})
            stage = Stage(broker.address, partitions, label_partitions, **tables)
            return stack.enter_context(closing(stage))

        yield make
