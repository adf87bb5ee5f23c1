import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from consumers.cli import app
from consumers.files.dataset import open_dataset
from consumers.files.notes import Notes
from consumers.files.request import Request
from consumers.files.settings import ReadSettings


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


@pytest.fixture
def read(tmp_path):
    """Reads content as a file, and returns its rows with their labels, and the notes.

    Without content, it reads what is already at `name`. A missing value is None.
    """

    def read(content, name="data", request=None, **settings):
        path, notes = tmp_path / name, Notes()
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        request = Request(read=ReadSettings(**settings), **request or {})
        with open_dataset([path], request, notes) as data:
            rows = [
                {name.lower(): v if v == v else None for name, v in row.items()} | {"label": label}
                for batch in data.batches()
                for row, label in zip(
                    batch.features.to_pylist(), batch.labels.to_pylist(), strict=True
                )
            ]
            assert len(rows) == data.rows
            read.kinds = data.attributes.kinds
        return rows, " ".join(notes)

    return read
