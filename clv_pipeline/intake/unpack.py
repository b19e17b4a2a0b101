"""From a file's bytes to UTF-8 text on disk, a block at a time."""

import codecs
import gzip
import math
import re
import shutil
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

import charset_normalizer

from clv_pipeline.errors import ClvError

MAX_UNPACKED_BYTES = 20 * 2**30
MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 10**8
MAX_ROW_BYTES = 2**20
MAX_PACKING_RATIO = 500
BLOCK_BYTES = 2**20
SAMPLE_LINES = 500
# In order of preference. A ledger has too little prose for a wider choice to be made reliably.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Western accents stand alone among plain letters, whereas other scripts fill whole words.
NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}")
ZIP = b"PK\x03\x04"
WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
OTHER_FORMATS = {
    b"%PDF": "a PDF document",
    b"SQLite format": "a database",
    b"BZh9": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
}


def starts_with(path: Path, *magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(16).startswith(magic)


def unpacked(path: Path, scratch: Path) -> Path:
    """The file itself, or its contents if it is gzip. The first bytes decide, whatever its name says."""
    limit = _limit(path, MAX_UNPACKED_BYTES)
    if starts_with(path, b"\x1f\x8b"):
        with gzip.open(path) as packed, (path := scratch / "unpacked").open("wb") as plain:
            while plain.tell() <= limit and (block := packed.read(BLOCK_BYTES)):
                plain.write(block)
    if path.stat().st_size > limit:
        raise _too_large(MAX_UNPACKED_BYTES)
    for magic, kind in OTHER_FORMATS.items():
        if starts_with(path, magic):
            raise ClvError(f"it is {kind}. Save it as CSV, xlsx or Parquet.")
    return path


def check_workbook_size(path: Path) -> None:
    """A sheet is held in memory as a full rectangle, up to its last filled row and column."""
    if not starts_with(path, ZIP):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > _limit(path, MAX_WORKBOOK_BYTES):
            raise _too_large(MAX_WORKBOOK_BYTES)
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    _check_extent(sheet)


def _check_extent(sheet: IO[bytes]) -> None:
    def cells(letters: bytes, rows: int) -> int:
        return rows * sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))

    declared = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
    if declared and cells(declared[1], int(declared[2])) <= MAX_SHEET_CELLS:
        return
    sheet.seek(0)  # The declared range includes cells that are only formatted.
    column, row = b"A", 1
    for block in iter(partial(sheet.read, 16 * BLOCK_BYTES), b""):
        if filled := re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[^/]', block):
            column = max({column, *(letters for letters, _ in filled)}, key=lambda letters: cells(letters, 1))
            row = int(filled[-1][1])
    if cells(column, row) > MAX_SHEET_CELLS:
        raise ClvError(
            f"a sheet reaches column {column.decode()} and row {row:,}, beyond the limit of "
            f"{MAX_SHEET_CELLS:,} cells. Clear any stray cells, or save it as CSV."
        )


def _limit(path: Path, most: int) -> int:
    return min(most, MAX_PACKING_RATIO * path.stat().st_size + 64 * BLOCK_BYTES)


def _too_large(most: int) -> ClvError:
    return ClvError(
        f"it is beyond the size limit: {most / 2**30:g} GB unpacked, "
        f"and {MAX_PACKING_RATIO} times its packed size. Split it into smaller files."
    )


def as_utf8(path: Path, scratch: Path) -> tuple[Path, str]:
    """A UTF-8 version of the file, and the encoding that it had."""
    encoding = _encoding(_sample(path))
    if encoding == "utf_8":
        return path, encoding
    copy = scratch / "utf8"
    with path.open(encoding=encoding) as source, copy.open("w", encoding="utf-8", newline="") as target:
        shutil.copyfileobj(source, target, BLOCK_BYTES)
    return copy, encoding


def _encoding(sample: bytes) -> str:
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    fitting = [name for match in matches for name in match.could_be_from_charset]
    encoding = min(fitting, key=ENCODINGS.index, default=None)
    if encoding == "cp1252" and any(
        line.decode(errors="ignore").encode() == line for line in sample.splitlines()
    ):
        raise UnicodeError("some lines are UTF-8")
    if encoding is None or (encoding == "cp1252" and NOT_WESTERN.search(sample)):
        raise ClvError("its encoding is neither Unicode nor Western (Windows-1252). Save it as CSV UTF-8.")
    return encoding


def _sample(path: Path) -> bytes:
    """The first lines that are not plain ASCII: only they tell encodings apart, and they may come late."""
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES) + file.readline(MAX_ROW_BYTES):
            if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                return block[:16]  # its lines cannot be split as bytes
            if not block.isascii():
                lines = [line for line in block.splitlines(keepends=True) if not line.isascii()]
                return b"".join(lines[:SAMPLE_LINES])
    return b""
