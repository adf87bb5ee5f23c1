"""Whatever feeds events to a model: the Kafka worker, files, monitoring, the command line."""
