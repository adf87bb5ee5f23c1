"""Apache Kafka from its Maven artifacts, on loopback. Uses the standard library only."""
