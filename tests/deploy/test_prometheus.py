"""The files in config/, against real Prometheus."""

import json
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from consumers.settings import Settings
from consumers.web import serve
from tests.broker.server import free_port
from tests.rig import Rig, stream

CONFIG = Path(__file__).parents[2] / "config"
pytestmark = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")), reason="needs Prometheus"
)


def promtool(*arguments, text=None):
    done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def work(rig, seed):
    """A little of everything that a worker reports."""
    X, y = stream(900, seed=seed)
    rig.feed(X, y, size=300)
    receipts = rig.predict(X[:100], receipts=True)
    rig.monitor.labelled(X[:100], y[:100], receipts, [5.0] * 100)
    rig.monitor.dead_letter("bad_json", "oops")
    rig.monitor.dropped("expired")
    rig.monitor.lag({("events", 0): 3})
    rig.monitor.broker(reachable=not rig.challengers)
    rig.feed(X, [f'odd "{label}"\n\\' for label in y] if seed % 2 else y, size=300)


@pytest.fixture
def workers():
    tables = {"kafka": {"bootstrap_servers": "unused"}, "http": {"port": 0, "token": "secret"}}
    rigs = [Rig(loss={"c0": {"c1": 5}}), Rig(challengers={"twin": Rig().model})]
    with ExitStack() as stack:
        yield {
            stack.enter_context(
                serve(Settings.model_validate(tables), rig.monitor, rig.served)
            ): rig
            for rig in rigs
        }


@pytest.fixture
def query(workers, tmp_path):
    """Runs Prometheus on the shipped settings, with only addresses, paths and the pace changed."""
    config = yaml.safe_load((CONFIG / "prometheus/prometheus.yml").read_text())
    (job,) = config["scrape_configs"]
    job["static_configs"][0]["targets"] = [urlsplit(address).netloc for address in workers]
    job["authorization"]["credentials_file"] = str(tmp_path / "token")
    config["global"]["scrape_interval"] = "1s"
    (tmp_path / "token").write_text("secret")
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(CONFIG / "prometheus/alerts.yml", tmp_path)
    promtool("check", "config", str(tmp_path / "prometheus.yml"))
    address = f"127.0.0.1:{free_port()}"

    def query(expression):
        with suppress(httpx.TransportError):
            reply = client.get(f"http://{address}/api/v1/query", params={"query": expression})
            if reply.status_code != 503:
                series = reply.raise_for_status().json()["data"]["result"]
                return [float(each["value"][1]) for each in series if each["value"][1] != "NaN"]
        return []

    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command.append(f"--web.listen-address={address}")
    with (
        httpx.Client(trust_env=False, timeout=60) as client,
        subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as prometheus,
    ):
        yield query
        prometheus.kill()


def test_every_grafana_query_returns_data_and_counters_sum(workers, query):
    dashboard = json.loads((CONFIG / "grafana/dashboards/streambayes.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    silent = [
        re.sub(r"\$__\w+", "5m", target["expr"].replace("$job", "streambayes"))
        for target in targets + dashboard["annotations"]["list"]
    ]
    assert len(silent) > 20
    for seed in range(120):
        for rig in workers.values():
            work(rig, seed)
        time.sleep(1)
        if not (silent := [expression for expression in silent if not query(expression)]):
            break
    assert silent == []

    for _ in range(120):
        if counted := query(f"sum(streambayes_events_total) == {2 * 1900 * (seed + 1)}"):
            break
        time.sleep(0.5)
    assert counted


def test_promtool_passes_the_metrics_and_the_alerts_use_them(workers):
    address, rig = next(iter(workers.items()))
    work(rig, 1)
    text = httpx.get(f"{address}metrics", auth=("", "secret"), trust_env=False, timeout=60).text
    promtool("check", "metrics", text=text)
    used = set(re.findall(r"streambayes_\w+", (CONFIG / "prometheus/alerts.yml").read_text()))
    assert used <= set(re.findall(r"# TYPE (\w+)", text))


def test_the_alerts_pass_their_unit_tests():
    promtool("test", "rules", str(Path(__file__).with_name("alerts_test.yml")))
