"""The classifiers: each is a choice of evidence and a rule for its weights."""
