"""Listing and opening of zip members, with limits against zip bombs."""

import copy
import os
import re
import struct
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO

import inflate64
from django.conf import settings

from colorsearch.imports.flickr import names
from colorsearch.imports.sources.entries import (
    FileEntry,
    SourceError,
    classify_name,
    is_export_directory,
    make_skipped_entry,
)
from colorsearch.imports.sources.exclusions import LIBRARY_REASON, get_skip_reason, is_library, is_system_file
from colorsearch.imports.sources.sidecars import group_entries
from extraction.metadata.encoding import decode_field

MAX_MEMBERS = 500_000
MAX_EXPANDED_BYTES = 2 * 1024**4
# Photos barely compress, so a zip above EXPANSION_EXEMPT_BYTES that expands by this factor is a zip bomb.
MAX_EXPANSION = 100
EXPANSION_EXEMPT_BYTES = 2 * 1024**3
DIRECTORY_BYTES_PER_MEMBER = 400
MAX_DIRECTORY_DEPTH = 100

# The records at the end of a zip (APPNOTE 4.3.14 to 4.3.16): signature, member count, central directory size.
END_RECORD = struct.Struct("<4s6xHI6x")
ZIP64_END_RECORD = struct.Struct("<4s28xQQ8x20x")  # With the 20-byte locator that follows it.
MAX_COMMENT_BYTES = 0xFFFF

UTF8_FLAG, ENCRYPTED_FLAG = 0x800, 0x1
UNIX = 3
DEFLATE64 = 9
DEFLATE64_BLOCK_BYTES = 1024  # Expands to at most 30 MB.
SPOOL_BYTES = 8 * 1024**2

PathParts = tuple[str, ...]
Members = list[tuple[str, zipfile.ZipInfo]]  # With their base names.


@contextmanager
def open_zip(stream: IO[bytes], archive: FileEntry) -> Iterator[list[FileEntry]]:
    """List the members of `archive`, whose bytes are in `stream`. They can be opened until the context exits."""
    _check_central_directory(stream)
    try:
        file = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise SourceError(f"The zip is damaged ({error}). Download it again.") from error
    with file:
        by_directory: dict[PathParts, Members] = defaultdict(list)
        for member in file.infolist():
            *parts, name = re.split(r"[/\\]", _decode_name(member))
            if name:
                by_directory[tuple(part for part in parts if part not in ("", ".", ".."))].append((name, member))
        if is_library({part for name in file.namelist() for part in re.split(r"[/\\]", name)}):
            raise SourceError(LIBRARY_REASON)
        entries = []
        for parents, reason in _classify_directories(by_directory, archive.name.rpartition(".")[0]):
            location, members = "/".join((archive.location, *parents)), by_directory[parents]
            if reason:
                entries.append(make_skipped_entry(location, reason))
                continue
            in_export = archive.in_export or is_export_directory(
                (archive.name, *parents), (name for name, _ in members)
            )
            entries += group_entries(
                FileEntry(
                    location=f"{location}/{name}",
                    name=name,
                    kind=classify_name(name),
                    size=member.file_size,
                    in_export=in_export or names.is_original(name),
                    open=partial(_open_member, file, member),
                )
                for name, member in members
                if not is_system_file(name)
            )
        yield entries


def check_limits(member_count: int, expanded_bytes: int = 0, archive_bytes: int = 0) -> None:
    """Raise SourceError if the totals of a zip and its nested zips exceed a limit."""
    if member_count > MAX_MEMBERS:
        raise SourceError(f"The zip holds more than the limit of {MAX_MEMBERS:,} files. Split it.")
    if expanded_bytes > MAX_EXPANDED_BYTES:
        raise SourceError(f"The zip expands past the limit of {MAX_EXPANDED_BYTES // 1024**4} TB. Split it.")
    if expanded_bytes > max(EXPANSION_EXEMPT_BYTES, archive_bytes * MAX_EXPANSION):
        raise SourceError(f"The zip expands to more than the limit of {MAX_EXPANSION} times its size.")


def _classify_directories(by_directory: dict[PathParts, Members], root: str) -> Iterator[tuple[PathParts, str]]:
    """Yield (directory, skip reason or "") for each directory that is not inside a skipped one."""
    children: dict[PathParts, set[str]] = defaultdict(set)
    for parents, members in by_directory.items():
        if len(parents) > MAX_DIRECTORY_DEPTH:
            raise SourceError(f"The zip's folders are nested deeper than the limit of {MAX_DIRECTORY_DEPTH}.")
        for depth, name in enumerate(parents):
            children[parents[:depth]].add(name)
        children[parents].update(name for name, _ in members)
    included: set[PathParts] = set()
    for directory, contents in children.items():  # Parents come first.
        if directory and directory[:-1] not in included:
            continue
        reason = get_skip_reason("/".join(directory or [root]), children[directory[:-1]], contents)
        if reason or not (directory and is_system_file(directory[-1])):
            yield directory, reason
            if not reason:
                included.add(directory)


def _check_central_directory(stream: IO[bytes]) -> None:
    """Check the member count before ZipFile loads every member into memory. It has no public API for this."""
    tail_size = ZIP64_END_RECORD.size + END_RECORD.size + MAX_COMMENT_BYTES
    stream.seek(max(stream.seek(0, os.SEEK_END) - tail_size, 0))
    tail = stream.read()
    offset = tail.rfind(b"PK\5\6", 0, len(tail) - END_RECORD.size + 4)
    if offset < 0:
        raise SourceError("The file is not a zip, or its download was cut short. Download it again.")
    _, member_count, directory_bytes = END_RECORD.unpack_from(tail, offset)
    zip64_offset = offset - ZIP64_END_RECORD.size
    if zip64_offset >= 0 and tail.startswith(b"PK\6\6", zip64_offset):
        _, member_count, directory_bytes = ZIP64_END_RECORD.unpack_from(tail, zip64_offset)
    check_limits(max(member_count, directory_bytes // DIRECTORY_BYTES_PER_MEMBER))


def _decode_name(member: zipfile.ZipInfo) -> str:
    """Return the name of `member`. macOS writes UTF-8 without the flag, and other Unix systems write raw bytes."""
    if member.flag_bits & UTF8_FLAG:
        return member.filename
    try:
        name, assumed_encoding = decode_field(member.filename.encode("cp437"))
    except UnicodeEncodeError:  # zipfile took the name from a Unicode Path extra field.
        return member.filename
    return member.filename if assumed_encoding and member.create_system != UNIX else name


def _open_member(file: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & ENCRYPTED_FLAG:
        raise SourceError("The zip is protected by a password. Unzip it first.")
    # zipfile cannot bound the memory that bzip2 and LZMA members take as they expand.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, DEFLATE64):
        raise SourceError("The zip was packed with an unusual method. Unzip it first.")
    try:
        return _inflate_member(file, member) if member.compress_type == DEFLATE64 else file.open(member)
    except (NotImplementedError, ValueError) as error:
        raise zipfile.BadZipFile(error) from error


def _inflate_member(file: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """Decompress a Deflate64 `member`, as Windows writes. zipfile cannot, but returns its bytes if marked as stored."""
    raw_member = copy.copy(member)
    raw_member.compress_type, raw_member.file_size = zipfile.ZIP_STORED, member.compress_size
    del raw_member.CRC
    inflater, checksum = inflate64.Inflater(), 0
    with file.open(raw_member) as source, ExitStack() as on_error:
        content = on_error.enter_context(tempfile.SpooledTemporaryFile(SPOOL_BYTES, dir=str(settings.HOME)))
        while content.tell() <= member.file_size and (block := source.read(DEFLATE64_BLOCK_BYTES)):
            content.write(block := inflater.inflate(block))
            checksum = zlib.crc32(block, checksum)
        if (content.tell(), checksum) != (member.file_size, member.CRC):
            raise zipfile.BadZipFile("wrong size or checksum")
        on_error.pop_all()
    content.seek(0)
    return content
