"""Sources of evidence: each turns statistics and a row into terms of the score."""
