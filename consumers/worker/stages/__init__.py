"""The stages of the pipeline, but for the join, which has a folder of its own."""
