"""The commands of docs/fraud.md, as they are written."""

import json
import os
import re
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streambayes as sb
from tests.consumers.worker.stage import Stage

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/fraud.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def test_the_settings_shown_are_those_of_the_file():
    whole = tomllib.loads((ROOT / "config/late-labels.toml").read_text())
    shown = tomllib.loads(blocks("toml")[0])
    assert (shown["join"], shown["model"]["loss"]) == (whole["join"], whole["model"]["loss"])


def test_the_guide_leads_from_a_file_to_a_group_that_saves_money(broker, tmp_path):
    (tmp_path / "config").symlink_to(ROOT / "config")
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "STREAMBAYES_KAFKA__BOOTSTRAP_SERVERS": broker.address,
    }
    script = "".join(blocks("sh"))
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    for line in blocks("text")[0].splitlines():
        assert " ".join(line.split()) in " ".join(done.stdout.split())

    payments = pd.read_csv(tmp_path / "payments.csv")
    is_fraud = (payments["label"] == "fraud").to_numpy()
    counts = sb.load(tmp_path / "fraud.model").class_counts
    learned = int(sum(counts.values()))
    assert learned == pytest.approx(53_000, abs=100)
    assert counts["fraud"] == pytest.approx(is_fraud[:learned].sum(), abs=1)
    assert sb.load(tmp_path / "start.model").attributes.keys() >= {"card", "terminal", "amount"}

    with closing(Stage(broker.address)) as stage:
        messages = [json.loads(message.value()) for message in stage.read("payment-scores")]
    by_id = {message["id"]: message for message in messages}
    assert len(by_id) == len(messages) == 60_000
    scores = [by_id[id_] for id_ in payments["id"]]
    is_stopped = np.array([score["decision"] == "fraud" for score in scores])
    assert is_stopped[:14_000].mean() < 0.05
    missed = payments["amount"].to_numpy() * is_fraud
    costs = np.where(is_stopped, 5 * ~is_fraud, missed)
    assert costs[7000:].sum() < missed[7000:].sum() / 3
    promised = float(re.findall(r"^adaptive +([\d.]+) *$", done.stdout, re.MULTILINE)[0])
    assert costs[7000:].mean() == pytest.approx(promised, rel=0.25)
