import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from consumers.cli import app


@pytest.fixture
def payments():
    rng = np.random.default_rng(0)
    rows = 300
    label = rng.choice(["ok", "fraud", "review"], rows, p=[0.6, 0.3, 0.1])
    amount = (1_500 + 600 * rng.normal(size=rows) + 900 * (label == "ok")).round(2)
    return pd.DataFrame(
        {
            "amount": np.where(rng.random(rows) < 0.05, np.nan, amount),
            "items": rng.integers(1, 9, rows) + 3 * (label == "review"),
            "city": rng.choice(["Köln", "New York", 'Paris, "TX"'], rows),
            "label": label,
        }
    )


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty directory, and lets its errors through."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, stdin=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke
