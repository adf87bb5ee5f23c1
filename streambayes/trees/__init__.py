"""The expert that boosts trees on a sliding window of rows."""
