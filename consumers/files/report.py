"""The result of an evaluation as one self-contained HTML page."""

from collections.abc import Mapping, Sequence
from typing import Any

from consumers import charts
from consumers.charts.names import distinct, isolated
from consumers.files.evaluation import Run
from consumers.files.scoreboard import BASELINE_TITLES, HEADINGS, caption, score_rows
from consumers.scoring import Tally
from consumers.scoring.window import rare_classes

FEWEST_ROWS = 30  # scored ones, for a chart


def render(
    title: str, result: dict[str, Any], runs: Mapping[str, Run], notes: Sequence[str] = ()
) -> str:
    """`result` is the `summary` of `runs`, which must have points."""
    any_run = next(iter(runs.values()))
    criterion, merits = _merits(runs)
    best_first = {name: runs[name] for name in sorted(runs, key=lambda name: -merits[name])}
    best = [name for name in runs if merits[name] == max(merits.values())]
    no_charts = _why_no_charts(any_run.scorer.tally, len(any_run.points))
    page = charts.templates(__package__, ".").get_template("report.html")
    return page.render(
        title=title,
        caption=caption(result),
        notes=notes,
        headings=HEADINGS,
        scores=score_rows(result),
        runs=best_first,
        best=best if len(best) < len(runs) else [],
        criterion=criterion,
        no_charts=no_charts,
        theme=charts.shared_file("theme.css"),
        **({"weights": {}} if no_charts else _charts(best_first)),
    )


def _merits(runs: Mapping[str, Run]) -> tuple[str, dict[str, float]]:
    """What the models are ranked by, and each one's merit. Accuracy hides a rare class."""
    tallies = {name: run.scorer.tally for name, run in runs.items()}
    support = next(iter(tallies.values())).support
    if len(support) == 2 and rare_classes(support):
        scores = {name: tally.ranking_scores() for name, tally in tallies.items()}
        return "average precision", {name: scores[name]["average_precision"] or 0 for name in runs}
    return "accuracy", {name: tally.accuracy or 0 for name, tally in tallies.items()}


def _why_no_charts(tally: Tally, points: int) -> str | None:
    if not tally.rows:
        return (
            "No row could be scored, so there are no charts: every row was predicted before the "
            "first label came. Use a longer file, or a delay that is shorter than this one."
        )
    if len(tally.support) == 1:
        (name,) = distinct(tally.support).values()
        return (
            f"Every scored row has the class {isolated(name)}, so there is nothing to tell apart "
            "and there are no charts."
        )
    if tally.rows < FEWEST_ROWS or points < 2:
        rows = "1 row was" if tally.rows == 1 else f"{tally.rows:,} rows were"
        return f"Only {rows} scored: too few for charts, and for the scores to mean much."
    return None


def _charts(runs: Mapping[str, Run]) -> dict[str, Any]:
    leader = next(iter(runs.values()))
    rows = [point.row for point in leader.points]
    tallies = {name: run.scorer.tally for name, run in runs.items()}
    weights = {name: [point.weights for point in run.points] for name, run in runs.items()}
    baselines = {
        title: [point.baselines[name] for point in leader.points]
        for name, title in BASELINE_TITLES.items()
    }
    accuracy = {name: [point.accuracy for point in run.points] for name, run in runs.items()}
    rare_class = charts.class_to_catch(leader.scorer.tally)
    return {
        "accuracy": charts.accuracy(rows, accuracy, baselines, x_title="rows"),
        "calibration": charts.calibration(tallies),
        "rare_class": rare_class,
        "precision_recall": charts.precision_recall(tallies, rare_class),
        "weights": {
            name: charts.weights(rows, history, "rows")
            for name, history in weights.items()
            if charts.has_weights(history)
        },
        "plotly": charts.plotly_js().decode(),
        "draw": charts.shared_file("draw.js"),
    }
