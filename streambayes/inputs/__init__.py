"""From dicts and frames to the numbered entries that kernels read."""
