import pytest

from tests.streambayes.streams import EXACT, MAKERS


@pytest.fixture(params=MAKERS)
def make(request):
    """Each classifier's constructor in turn."""
    return MAKERS[request.param]


@pytest.fixture(params=EXACT)
def make_exact(request):
    """Each classifier whose answers depend on its statistics alone."""
    return MAKERS[request.param]
