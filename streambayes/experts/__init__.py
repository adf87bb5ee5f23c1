"""The experts of `AdaptiveBayes`, and the mixer that judges them by what they said at the time."""
