"""Frames as the text of a file, and as the rows that reading it should give."""

import json


def records(frame):
    return json.loads(frame.to_json(orient="records"))


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)
