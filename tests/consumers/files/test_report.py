"""What `evaluate --report` writes. tests/consumers/web shows it in browsers."""

import json
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from tests import rig


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self._words = []
        self.feed(Path(path).read_text("utf-8"))
        self.text = " ".join(" ".join(self._words).split())
        self.figures = [json.loads(a["data-figure"]) for _, a in self.tags if "data-figure" in a]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self._words.append(data)


@pytest.fixture
def report(cli):
    def report(frame, *options, name="data.csv"):
        frame.to_csv(name, index=False)
        report.result = cli("evaluate", name, *options, "--json", "--report", "report.html")
        return Page("report.html")

    return report


def test_it_stands_alone_and_keeps_names_as_text(report, payments):
    markup = "</script><img src=x>"
    payments = payments.rename(columns={"amount": markup}).replace("ok", markup)
    page = report(payments.assign(twin=payments[markup]), "--model", "weighted", name="<img>.csv")
    assert not [tag for tag, attributes in page.tags if tag == "img" or "src" in attributes]
    accuracy, *_, weights = (figure["data"] for figure in page.figures)
    assert accuracy[0]["x"][-1] == 300
    assert len(weights) == 4
    assert markup in page.text


def test_it_carries_the_terminals_notes_the_label_column_and_the_options(report, payments):
    page = report(payments.assign(row=range(300)), "--model", "naive", "--delay", "5")
    notes = report.result.stderr.splitlines()
    assert any("'row'" in note for note in notes)
    assert all(" ".join(note.split()) in page.text for note in notes)
    assert "The label column is 'label'" in page.text
    assert "--delay 5" in page.text
    assert "heaviest" not in page.text


def test_a_rare_class_picks_the_best_model_and_gets_its_curve_and_costs(report):
    X, y = rig.payments(5000, rate=0.03, signal=2)
    frame = pd.DataFrame(X).assign(again=lambda frame: frame["amount"], label=y)
    page = report(frame, "--model", "naive", "--model", "gaussian", "--loss", "fraud:ok=amount")
    models = json.loads(report.result.stdout)["models"]
    best = max(models, key=lambda name: models[name]["average_precision"])
    assert f"{best} best by average precision" in page.text
    assert page.text.count("best by") == 1
    assert "majority label baseline" in page.text
    assert "Precision and recall of fraud" in page.text
    assert f"least risk {models[best]['cost']:.3g}" in page.text
    fraud = models[best]["classes"][1]
    assert f"fraud {fraud['support']} {fraud['precision']:.1%} {fraud['recall']:.1%}" in page.text


@pytest.mark.parametrize(
    ("change", "options", "sentence"),
    [
        (lambda frame: frame.head(5), [], "Only 4 rows were scored"),
        (lambda frame: frame.assign(label="ok"), [], "Every scored row has the class ok"),
        (lambda frame: frame, ["--delay", "1000"], "No row could be scored"),
    ],
    ids=["five rows", "one class", "long delay"],
)
def test_a_sentence_stands_in_for_blank_charts(report, payments, change, options, sentence):
    page = report(change(payments), "--model", "naive", *options)
    assert sentence in page.text
    assert page.figures == []
