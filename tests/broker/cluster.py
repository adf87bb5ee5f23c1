"""Three KRaft nodes, with every topic on all three and writes confirmed by two."""

from concurrent.futures import ThreadPoolExecutor

from tests.broker.server import Broker, new_cluster_id

NODES = 3
REPLICATED = {
    "default.replication.factor": NODES,
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": NODES,
    "offsets.topic.num.partitions": NODES,
    "transaction.state.log.replication.factor": NODES,
    "transaction.state.log.min.isr": 2,
    "transaction.state.log.num.partitions": NODES,
    "leader.imbalance.check.interval.seconds": 5,  # a node that comes back soon leads again
}


class Cluster:
    def __init__(self):
        self.brokers = [Broker() for _ in range(NODES)]
        self.address = ",".join(broker.address for broker in self.brokers)
        voters = ",".join(f"{n}@{broker.controller}" for n, broker in enumerate(self.brokers, 1))
        cluster_id = new_cluster_id()
        for n, broker in enumerate(self.brokers, 1):
            broker.cluster_id = cluster_id
            broker.properties |= REPLICATED | {"node.id": n, "controller.quorum.voters": voters}

    def __enter__(self):
        try:
            with ThreadPoolExecutor(NODES) as pool:  # none starts without a quorum
                list(pool.map(Broker.start, self.brokers))
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for broker in self.brokers:
            broker.close()
