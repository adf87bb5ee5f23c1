"""The served model and its challengers: their shards, and how they are stored and shared."""
