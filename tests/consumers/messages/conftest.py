import pytest

from tests.consumers.messages.registry_mock import running_registry


@pytest.fixture
def registry():
    with running_registry() as registry:
        yield registry
