"""The group's state in Kafka: its keys and records, and how they are read back."""
