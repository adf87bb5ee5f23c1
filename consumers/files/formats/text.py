"""A file as lines of text, whatever its encoding and line ends."""

import io
from collections.abc import Iterator
from itertools import islice

import chardet

from consumers.errors import UserError
from consumers.files.formats.scan import Scan
from consumers.files.parts import Part

_HEAD_LINES = 200
_LONGEST_LINE = 8_000_000  # characters
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Of the one-byte code pages only the commonest: a table has too few words to tell them apart.
_LEGACY = ["cp1252", "cp932", "cp949", "gb18030", "big5"]


class Text:
    """Lines end in "\\n". The first ones, `head`, can be looked at before they are read."""

    def __init__(self, part: Part, scan: Scan) -> None:
        read = scan.request.read
        encoding = read.encoding or _detect_encoding(part.head, scan)
        self._stream = io.TextIOWrapper(io.BufferedReader(part), encoding)
        self._unread_head = io.StringIO()
        self.skipped = sum(1 for _ in islice(self, read.skip or 0))
        self.head = self._read_head()
        self._unread_head = io.StringIO("".join(self.head))

    def _read_head(self) -> list[str]:
        lines: list[str] = []
        size = 0
        while len(lines) < _HEAD_LINES and size < _LONGEST_LINE:
            if not (line := self._stream.readline(_LONGEST_LINE)):
                break
            lines.append(line if lines else line.removeprefix("\ufeff"))
            size += len(line)
        return lines

    def __iter__(self) -> Iterator[str]:
        return iter(self.readline, "")

    def readline(self) -> str:
        return _checked(self._unread_head.readline() or self._stream.readline(_LONGEST_LINE))

    def read_lines(self, size: int) -> str:
        """Whole lines, of about `size` characters in all. Empty at the end."""
        return self._read(size) + self.readline()

    def read_block(self, size: int) -> str:
        """As `read_lines`, but a line of any length is taken, in pieces."""
        return self._read(size) + (self._unread_head.readline(size) or self._stream.readline(size))

    def _read(self, size: int) -> str:
        start = self._unread_head.read(size)
        return start + self._stream.read(size - len(start))


def _checked(line: str) -> str:
    if len(line) >= _LONGEST_LINE:
        raise UserError(f"a line has over {_LONGEST_LINE:,} characters")
    return line


def _detect_encoding(head: bytes, scan: Scan) -> str:
    candidates = ["ascii", *_UNICODE, *_LEGACY]
    found = chardet.detect(head, max_bytes=max(len(head), 1), include_encodings=candidates)
    encoding = found["encoding"] or "utf-8"
    if encoding == "ascii":
        return "utf-8"
    if not encoding.lower().startswith("utf"):
        scan.notes.add(f"Reading the text as {encoding}; --read encoding= names another encoding.")
    return encoding
