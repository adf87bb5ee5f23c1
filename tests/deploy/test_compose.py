"""That the container files agree with each other and with the product. No engine is needed."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from consumers.errors import UserError
from consumers.settings import load_settings
from consumers.web import serve
from tests.rig import Rig

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()
SERVICES = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]


def test_mounts_exist_and_ports_stay_on_loopback():
    for service in SERVICES.values():
        sources = [volume.split(":")[0] for volume in service.get("volumes", [])]
        assert all((ROOT / "docker" / source).exists() for source in sources if source[0] == ".")
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))


def test_prometheus_scrapes_every_worker():
    config = yaml.safe_load((ROOT / "config/prometheus/prometheus.yml").read_text())
    targets = config["scrape_configs"][0]["static_configs"][0]["targets"]
    assert targets == [f"{name}:8000" for name in SERVICES if name.startswith("worker")]


def test_the_images_settings_load_with_a_token_and_not_without(monkeypatch):
    for name, value in re.findall(r"(STREAMBAYES_\w+)=(\S+)", DOCKERFILE):
        monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match="needs a token"):
        load_settings(ROOT / "docker/worker.toml")
    for name in SERVICES["worker-1"]["environment"]:
        monkeypatch.setenv(name, "secret")
    settings = load_settings(ROOT / "docker/worker.toml")
    assert settings.http.read_token() == "secret"
    assert settings.kafka.bootstrap_servers in str(SERVICES["kafka"]["environment"])


def test_the_images_health_check_fails_when_the_loop_is_stuck():
    _, *check = json.loads(re.search(r"HEALTHCHECK.*\n *CMD (.*)", DOCKERFILE)[1])
    rig, settings = Rig(), load_settings(ROOT / "docker/worker.toml")
    rig.wait(1)
    with serve(settings, rig.monitor, rig.served) as address:
        environment = {"STREAMBAYES_HTTP__PORT": re.search(r":(\d+)", address)[1]}
        assert subprocess.run([sys.executable, *check], env=environment).returncode == 0
        rig.now += 61
        assert subprocess.run([sys.executable, *check], env=environment).returncode == 1
