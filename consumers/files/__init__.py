"""Data files: reading them in batches, and scoring, training and predicting on them."""
