"""`streambayes demo`: the real worker on an embedded cluster, fed with a stream that drifts."""
