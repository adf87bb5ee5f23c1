"""Finds the files that DATA stands for, and opens each without its compression."""

import bz2
import glob
import gzip
import io
import lzma
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

import zstandard

from consumers.errors import UserError
from consumers.files.notes import Notes, listing

STANDARD_INPUT = Path("-")
_HEAD_BYTES = 8 << 20
_MOST_WRAPPERS = 3  # layers of compression and archives around a table
_ZIP = b"PK\x03\x04"
_ENCRYPTED = 1  # a flag of a zip member
_TAR = (b"ustar\x00", b"ustar  \x00")
_TAR_OFFSET = 257
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstandard.open,
}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Location(NamedTuple):
    """A file, and the columns that folders named COLUMN=VALUE give to its rows."""

    path: Path
    partition: dict[str, str | None]


class Part(io.RawIOBase):
    """The bytes of one file. Its `head` can be looked at before they are read."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name = name
        self.head = stream.read(_HEAD_BYTES)
        self._unread_head = io.BytesIO(self.head)
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._unread_head.readinto(buffer) or self._stream.readinto(buffer)  # type: ignore[attr-defined]

    @contextmanager
    def seekable_file(self) -> Iterator[IO[bytes]]:
        """The same bytes, for a format that is read from its end."""
        if type(self._stream) is io.BufferedReader and self._stream.seekable():
            self._stream.seek(0)
            yield self._stream
            return
        with tempfile.TemporaryFile() as copy:
            copy.write(self.head)
            shutil.copyfileobj(self._stream, copy)
            copy.seek(0)
            yield copy


def display_name(paths: Sequence[Path]) -> str:
    first = "standard input" if paths[0] == STANDARD_INPUT else str(paths[0])
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1:,} more"


def locate(path: Path, notes: Notes) -> list[Location]:
    """The file itself, the data files under a folder, or those that match a pattern."""
    if path.is_dir():
        inside = [file.relative_to(path) for file in path.rglob("*") if file.is_file()]
        return [Location(path / name, _partition(name)) for name in _data_files(inside, notes)]
    matches = [] if path.exists() else glob.glob(str(path), recursive=True)
    files = [Path(match) for match in matches if Path(match).is_file()]
    if not files:
        return [Location(path, {})]
    files = [file for file in files if not _is_marker(file.name)] or files
    return [Location(file, _partition(file)) for file in sorted(files, key=_natural_order)]


def open_parts(path: Path, notes: Notes) -> Generator[Part, None, None]:
    """The file, or each data file of an archive. A part closes when the next is taken."""
    if path == STANDARD_INPUT:
        yield from _unwrapped(Part("standard input", sys.stdin.buffer), notes, _MOST_WRAPPERS)
        return
    with path.open("rb") as stream:
        yield from _unwrapped(Part(str(path), stream), notes, _MOST_WRAPPERS)


def is_zip(part: Part) -> bool:
    return part.head.startswith(_ZIP)


def _unwrapped(part: Part, notes: Notes, wrappers: int) -> Iterator[Part]:
    if wrappers < 0:
        raise UserError(f"it is packed more than {_MOST_WRAPPERS} times over; unpack it first")
    for signature, decompress in _DECOMPRESSORS.items():
        if re.match(signature, part.head):
            with decompress(io.BufferedReader(part)) as stream:
                yield from _unwrapped(Part(part.name, stream), notes, wrappers - 1)
            return
    if is_zip(part):
        yield from _zip_members(part, notes, wrappers - 1)
    elif part.head.startswith(_TAR, _TAR_OFFSET):
        yield from _tar_members(part, notes, wrappers - 1)
    else:
        yield part


def _zip_members(part: Part, notes: Notes, wrappers: int) -> Iterator[Part]:
    """A workbook is a zip archive too, and stays whole."""
    with part.seekable_file() as file, zipfile.ZipFile(file) as archive:
        if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
            file.seek(0)
            yield Part(part.name, file)
            return
        members = {PurePath(m.filename): m for m in archive.infolist() if not m.is_dir()}
        for name in _data_files(list(members), notes):
            if members[name].flag_bits & _ENCRYPTED:
                raise UserError("the archive needs a password; unpack it first")
            with archive.open(members[name]) as stream:
                yield from _unwrapped(Part(f"{part.name}/{name}", stream), notes, wrappers)


def _tar_members(part: Part, notes: Notes, wrappers: int) -> Iterator[Part]:
    with part.seekable_file() as file, tarfile.open(fileobj=file, mode="r:") as archive:
        members = {PurePath(member.name): member for member in archive if member.isfile()}
        for name in _data_files(list(members), notes):
            stream = archive.extractfile(members[name])
            assert stream is not None
            yield from _unwrapped(Part(f"{part.name}/{name}", stream), notes, wrappers)


def _data_files(names: Sequence[PurePath], notes: Notes) -> list[PurePath]:
    """Those with the commonest ending, in natural order, without markers and documents."""
    visible = [name for name in names if not any(map(_is_marker, name.parts))]
    tables = [name for name in visible if not _is_document(name)]
    if not tables:
        raise UserError("it holds no data files")
    tables.sort(key=_natural_order)
    ending = Counter(map(_ending, tables)).most_common(1)[0][0]
    chosen = [name for name in tables if _ending(name) == ending]
    if others := sorted(set(visible) - set(chosen)):
        notes.add(f"Files that are not read: {listing(map(str, others))}.")
    return chosen


def _ending(name: PurePath) -> str:
    """The format's suffix, whether or not the file is compressed or numbered."""
    plain = re.sub(r"(\.(gz|bz2|xz|zst|[0-9]+))+$", "", name.name.lower())
    return PurePath(plain).suffix


def _is_marker(name: str) -> bool:
    """Whether this is a hidden file, or one such as Spark's _SUCCESS or Excel's lock."""
    return name.startswith((".", "_", "~$")) and "=" not in name


def _is_document(name: PurePath) -> bool:
    return bool(re.match(r"readme|licen[cs]e|.*\.(md|pdf|html|docx?|names)$", name.name.lower()))


def _natural_order(name: PurePath) -> list[str]:
    """Puts part-2 before part-10."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), step) for step in name.parts]


def _partition(name: PurePath) -> dict[str, str | None]:
    folders = (folder.split("=", 1) for folder in name.parent.parts if "=" in folder)
    return {key: None if value == _NULL_PARTITION else unquote(value) for key, value in folders}
