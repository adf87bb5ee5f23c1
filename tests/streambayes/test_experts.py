"""Each part of AdaptiveBayes against a slow, obvious version of it."""

from collections import defaultdict

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import streambayes as sb
from streambayes.experts import panel
from streambayes.trees.columns import CATEGORY
from streambayes.trees.forest import STEP
from tests.streambayes.streams import as_rows, blobs, mixed, prequential


def opinions(receipt):
    """(experts, options), read by the documented layout."""
    floats = np.frombuffer(receipt, "<f4").astype(float)
    options = int(floats[0])
    return floats[3 : 3 + 6 * options].reshape(options, 6)[:, 1:].T


def evidence(receipt):
    said = opinions(receipt)
    return np.vstack([said[0], said[1:] - said[0]])


def floored(scores):
    return np.maximum(scores - scores.max(), -12)


def categories(n, classes, names):
    rng = np.random.default_rng(classes)
    y = np.r_[np.arange(classes), rng.integers(classes, size=n)]
    return [{name: f"v{rng.binomial(5, 0.3 + 0.15 * c)}" for name in names} for c in y], y.tolist()


def slow_experts(X, y, classes):
    """The long-run and the linear expert's opinions of each row, for categories alone."""
    totals = np.zeros(classes)
    counts = defaultdict(lambda: np.zeros(classes))
    means = defaultdict(lambda: np.zeros(classes))
    precisions = defaultdict(lambda: np.full(classes, 10.0))
    weights, energies = {}, defaultdict(float)
    for x, label in zip(X, y, strict=True):
        known = np.count_nonzero(totals)
        if known:
            prior = totals[:known] / totals.sum()
            seen = [cell for cell in x.items() if counts[cell].any()]
            terms = {"prior": np.log(prior)}
            terms |= {cell[0]: np.log(1 + counts[cell][:known] / prior) for cell in seen}
            terms = {name: np.maximum(term - term.max(), -8) for name, term in terms.items()}
            starts = {name: 0.5 / np.sqrt(len(seen) + 1e-9) for name in terms} | {"prior": 1.0}
            used = {name: weights.get(name, starts[name]) for name in terms}
            long_run = sum(used[name] * terms[name] for name in terms)
            features = {"intercept": 2.0} | dict.fromkeys(x.items(), 1.0)
            linear = np.log(prior) + sum(v * means[f][:known] for f, v in features.items())
            deference = 1 / (1 + (totals[:known] / 5) ** 2)
            yield (
                floored(long_run),
                floored(linear) + deference * (floored(long_run) - floored(linear)),
            )
        if label < known:
            for name, term in terms.items():
                slope = softmax(long_run) @ term - term[label]
                energies[name] = max(0.9995 * energies[name], 0.01) + slope**2
                rate = 0.4 / np.sqrt(len(terms)) * (3 if name == "prior" else 1)
                weights[name] = max(used[name] - rate * slope / np.sqrt(energies[name]), 0)
            p = softmax(linear)
            gradient = np.eye(known)[label] - p
            curvature = p * (1 - p) * (2 if known == 2 else 1)
            spread = sum(v * v / precisions[f][:known] for f, v in features.items())
            pull = gradient / (1 + spread * np.maximum(curvature, np.abs(gradient) / 4))
            for f, v in features.items():
                means[f][:known] += v * pull / precisions[f][:known]
                precisions[f][:known] += v * v * curvature
        totals[label] += 1
        for cell in x.items():
            counts[cell][label] += 1


@pytest.mark.parametrize("names", ["p", "abcdefghijklm"])  # too few for pairs, and too many
@pytest.mark.parametrize("classes", [2, 4])
def test_the_long_run_and_linear_experts(classes, names):
    X, y = categories(300, classes, names)
    receipts = sb.AdaptiveBayes().process(X, y, receipts=[None] * len(X)).receipts
    assert receipts[0] is None
    for receipt, (long_run, linear) in zip(receipts[1:], slow_experts(X, y, classes), strict=True):
        assert opinions(receipt)[panel.LONG_RUN] == pytest.approx(long_run, abs=1e-4)
        assert opinions(receipt)[panel.LINEAR] == pytest.approx(linear, abs=1e-4)


def test_the_linear_expert_learns_pairs_of_categories():
    rng = np.random.default_rng(0)
    X = [{"a": f"a{a}", "b": f"b{b}"} for a, b in rng.integers(8, size=(3000, 2)).tolist()]
    y = [(int(x["a"][1]) + int(x["b"][1])) % 2 for x in X]
    answers = sb.AdaptiveBayes().process(X, y, receipts=[None] * len(X))
    chosen = [answers.classes[opinions(r)[panel.LINEAR].argmax()] for r in answers.receipts[-500:]]
    assert chosen == y[-500:]


def test_an_answer_is_the_weighted_sum_of_the_experts_evidence():
    model = sb.AdaptiveBayes()
    prequential(model, mixed(800))
    X = [x for x, _ in mixed(50, seed=1)]
    answers = model.process(X, receipts=[None] * len(X))
    expected = [softmax(model._core.state.panel.weight @ evidence(r)) for r in answers.receipts]
    assert answers.probabilities == pytest.approx(np.array(expected), abs=1e-5)


def test_the_mixer_finds_the_likeliest_weights_for_its_window():
    X, y = zip(*as_rows(*blobs(900, spread=0.5)), strict=True)
    model = sb.AdaptiveBayes()
    answers = model.process(X, y, receipts=[None] * len(X))
    said = np.array([evidence(receipt) for receipt in answers.receipts[20:]])
    right = [answers.classes.index(label) for label in y[20:]]
    youth = np.linspace(0.1, 1, len(said)) ** 2

    def cost(weights):
        logs = log_softmax(weights @ said, axis=1)[np.arange(len(said)), right]
        return -youth @ logs + 12.5 * np.sum((weights - panel.USUAL) ** 2)

    best = minimize(cost, panel.USUAL, bounds=[(0, None)] * panel.EXPERTS)
    assert cost(np.array(panel.USUAL)) > best.fun + 2
    assert cost(model._core.state.panel.weight) < best.fun + 0.5  # it is some rows behind


def path(forest, t, values):
    """The nodes that a row passes."""
    nodes = [0]
    while True:
        node = nodes[-1]
        x = values[forest.column[t, node]]
        way = 2 if np.isnan(x) else int(forest.low[t, node] < x <= forest.high[t, node])
        if forest.child[t, node, way] == node:
            return nodes
        nodes.append(forest.child[t, node, way])


def just_after_a_tree(rows):
    """A model, and its base rates and trees' weight as they were when its newest tree grew."""
    model = sb.AdaptiveBayes()
    prequential(model, rows[:-100])
    state = model._core.state
    grown = state.forest.grown
    for x, y in rows[-100:]:
        counts = np.array(list(model.class_counts.values()))
        model.learn_one(x, y)
        if state.forest.grown > grown:
            return model, np.log(counts / counts.sum())
    raise AssertionError("no tree grew")


@pytest.mark.parametrize("classes", [2, 3])
def test_a_new_tree_fits_what_the_others_leave_unexplained(classes):
    rows = [(x, y[-1] if classes == 3 else y[-1] == "0") for x, y in mixed(900)]
    rows[0], rows[-1] = rows[-1], rows[0]
    model, base = just_after_a_tree(rows)
    state = model._core.state
    forest, window, bins = state.forest, state.window, state.booster.bins
    assert forest.grown > 64 == forest.count
    newest = (forest.grown - 1) % 64
    table = window.value[:, : window.held].T
    others = [t for t in range(forest.count) if t != newest]
    sums = [sum(forest.value[t, path(forest, t, x)[-1], :classes] for t in others) for x in table]
    p = softmax(base + np.array(sums), axis=1)
    gradient, curvature = np.eye(classes)[window.label[: window.held]] - p, p * (1 - p)
    lanes = slice(1 if classes == 2 else 3)

    def fit(chosen):
        mean_curvature = curvature[chosen, lanes].sum(axis=0).mean()
        score = np.sum(gradient[chosen, lanes].sum(axis=0) ** 2) / (mean_curvature + 2)
        return score if mean_curvature > 0.7 else -np.inf

    def best_split(here):
        for pick in range(bins.picks):
            x = table[:, bins.column[pick]]
            is_category = state.columns.measure[bins.column[pick]] == CATEGORY
            for cut in [*bins.cut[pick], -np.inf]:
                inside = x == cut if is_category else x > cut
                for side in (inside, inside | (np.isnan(x) & inside[here].any())):
                    yield fit(here & side) + fit(here & ~side)

    paths = [path(forest, newest, x) for x in table]
    members = {n: np.array([n in each for each in paths]) for n in set().union(*paths)}
    assert len(members) >= 5
    rate = (0.08 if classes == 2 else 0.16) * np.clip(state.panel.weight[panel.TREES], 1, 2)
    for node, here in members.items():
        step = rate * gradient[here].sum(axis=0) / (curvature[here].sum(axis=0) + 2)
        assert forest.value[newest, node, :classes] == pytest.approx(step, abs=2 * STEP)
        outside, inside, _ = forest.child[newest, node]
        if inside != node:
            found = fit(members[outside]) + fit(members[inside])
            assert found == pytest.approx(max(best_split(here)), rel=2e-3)


def test_the_trees_opinion_is_the_sum_of_their_leaves():
    X, y = blobs(700, spread=0.6)
    model = sb.AdaptiveBayes()
    model.learn_many(X, y)
    forest = model._core.state.forest
    queries = blobs(30, seed=1, spread=0.6)[0]
    queries[::3, 1] = np.nan  # no row that was learned lacked it
    counts = np.array(list(model.class_counts.values()))
    for x, receipt in zip(
        queries, model.process(queries, receipts=[None] * 30).receipts, strict=True
    ):
        leaves = [forest.value[t, path(forest, t, x)[-1], :3] for t in range(forest.count)]
        expected = floored(np.log(counts) + sum(leaves))
        assert opinions(receipt)[panel.TREES] == pytest.approx(expected, abs=0.01)
