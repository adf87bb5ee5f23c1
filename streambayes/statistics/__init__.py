"""What is learned from rows: counts, means, covariances. Each knows how to merge."""
