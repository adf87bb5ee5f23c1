"""The public data sets that the benchmarks run on. They are not part of the repository."""

import csv
import os
from pathlib import Path

import pandas as pd

STREAMS = [
    "bank_marketing", "covtype", "elec2", "insects_gradual", "keystroke", "occupancy", "outdoor",
    "phishing", "powersupply", "segment", "shuttle", "spam", "weather",
]  # fmt: skip
UCI = [
    "anneal", "audiology", "autos", "balance-scale", "breast-cancer", "breast-w", "colic",
    "credit-a", "credit-g", "diabetes", "glass", "heart-c", "hepatitis", "hypothyroid",
    "ionosphere", "iris", "kr-vs-kp", "labor", "letter", "mushroom", "segment", "sick", "sonar",
    "soybean", "splice", "vehicle", "vote", "vowel", "waveform5000", "zoo",
]  # fmt: skip

_DEFAULT = Path(__file__).resolve().parents[2] / "shared" / "data"


def path(name: str) -> Path:
    """A file in the data directory."""
    file = Path(os.environ.get("STREAMBAYES_DATA", _DEFAULT)) / name
    if not file.exists():
        raise SystemExit(
            f"{file} is missing. Set STREAMBAYES_DATA to the directory that holds {name}."
        )
    return file


def stream(name: str) -> pd.DataFrame:
    """One of `STREAMS`, in its published order. The last column is `label`."""
    return pd.read_csv(path(f"streams/{name}.csv.gz"), low_memory=False)


def uci(name: str) -> pd.DataFrame:
    """One of `UCI`. The last column is `label`."""
    return pd.read_csv(path(f"uci/{name}.csv.gz"), low_memory=False)


def sms() -> pd.DataFrame:
    """The SMS Spam Collection (Almeida and Gomez Hidalgo 2011), as `body` and `label`."""
    frame = pd.read_csv(
        path("text/SMSSpamCollection"),
        sep="\t",
        names=["label", "body"],
        quoting=csv.QUOTE_NONE,
        na_filter=False,
    )
    return frame[["body", "label"]]


def baselines() -> pd.DataFrame:
    """The peers' recorded results: model, stream, rows, immediate, late, us_per_row."""
    return pd.read_csv(path("baselines.csv"))
