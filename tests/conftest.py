import os
import shutil

import pytest
from hypothesis import settings

from tests.broker.jars import missing_tools
from tests.broker.server import Broker

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under CI, a skipped test is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped under CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def java():
    if reason := missing_tools():
        pytest.skip(reason)


@pytest.fixture(scope="session")
def javac(java):
    if not shutil.which("javac"):
        pytest.skip("the broker's plugins need a JDK; not on PATH: javac")


@pytest.fixture(scope="session")
def broker(java):
    """Apache Kafka, shared by all tests. `broker.address` is its bootstrap address."""
    with Broker() as running:
        yield running


@pytest.fixture(params=["confluent", "kafka-python"])
def client_name(request):
    return request.param
