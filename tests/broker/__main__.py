"""Run a throw-away Apache Kafka in the foreground."""

import argparse
import os
import signal
import socket
import sys
from contextlib import closing, suppress

from tests.broker.jars import VERSION, missing_tools
from tests.broker.server import Broker

parser = argparse.ArgumentParser(prog="python -m tests.broker", description=__doc__)
parser.add_argument("--port", type=int, default=9092)
port = parser.parse_args().port
if reason := missing_tools():
    sys.exit(reason)
try:
    socket.create_server(("127.0.0.1", port)).close()
except OSError as error:
    sys.exit(f"Cannot listen on port {port}: {os.strerror(error.errno)}. Pass another as PORT=n.")

signal.signal(signal.SIGTERM, signal.default_int_handler)
print(f"Starting Apache Kafka {VERSION}; the first run fetches it with Maven.", flush=True)
with suppress(KeyboardInterrupt), closing(Broker(port)) as broker:
    try:
        broker.start()
    except RuntimeError as error:
        sys.exit(str(error))
    print(f"Kafka is ready at {broker.address}. Ctrl-C stops it and deletes its data.", flush=True)
    sys.exit(broker.process.wait())
