import json
import subprocess
import sys

SCRIPT = """
import logging
from consumers.monitoring.logs import configure_logging
from consumers.monitoring.settings import LogSettings
configure_logging(LogSettings(format="json"))
logging.getLogger("consumers.worker").info('a "quoted"\\nline')
logging.getLogger("consumers.worker").debug("too fine")
logging.getLogger("kafka").info("a library's chatter")
logging.getLogger("kafka").error("failed", exc_info=ValueError("why"))
"""


def test_json_logs_are_one_object_a_line():
    logged = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=True).stderr
    first, second = map(json.loads, logged.splitlines())
    assert (first["level"], first["message"]) == ("info", 'a "quoted"\nline')
    assert (second["logger"], second["exception"]) == ("kafka", "ValueError: why")
