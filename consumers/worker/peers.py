"""Follow what the other workers share."""

from consumers.kafka.client import Consumer
from consumers.monitoring.monitor import Monitor
from consumers.worker.models import SharedModel
from consumers.worker.restore import Reading
from consumers.worker.state import READ_LIMIT, Board


class Peers:
    def __init__(self, reading: Reading, monitor: Monitor) -> None:
        self._reading, self._monitor = reading, monitor
        self._reader: Consumer | None = reading.client.consumer()
        self._board = Board()
        self._shown = False

    def catch_up(self) -> Board:
        assert self._reader
        self._board = self._reading.board(self._reader)
        return self._board

    def follow(self, model: SharedModel) -> None:
        """Take in new snapshots and totals, without waiting for any."""
        if not self._reader:
            return
        for records in self._reader.poll(READ_LIMIT, 0):
            self._board.apply(records)
        totals = self._board.totals
        self._monitor.peer_totals(totals[seat] for seat in totals.keys() - model.seats)
        if model.refresh(self._board.snapshots) or not self._shown:
            self._monitor.serving(model.serving, model.rule)
            self._shown = True

    def close(self) -> None:
        """A worker that owns every partition has nobody to follow, and closes this early."""
        reader, self._reader, self._board = self._reader, None, Board()
        if reader:
            reader.close()
