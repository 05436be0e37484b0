"""One DICOM file: its tags, and any frame's stored values without reading the others."""

import os
import struct
import tempfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Self, cast

import imagecodecs
import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import as_pixel_options

from arf_core.errors import SourceError
from arf_core.formats.dicom_header import claimed_frames, transfer_syntax
from arf_core.frame import Array, check_size

_PIXEL_DATA, _ITEM = (0x7FE0, 0x0010), b"\xfe\xff\x00\xe0"
_COPIED_AT_ONCE = 2**22
_J2K_START = b"\xff\x4f\xff\x51"
_FRAME_STARTS = (b"\xff\xd8\xff", _J2K_START, b"\0\0\0\x0cjP  ")
_JPEG_FRAME_HEADERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_QUICK_DECODERS: dict[str, Callable[[bytes], Array]] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, imagecodecs.jpeg8_decode),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
}
"""Five times as fast as pydicom's, which cannot keep up with a 1024x1024 cine run."""
Span = tuple[int, int]
"""Where some bytes start, and how many they are."""


class DicomFile:
    def __init__(self, path: Path) -> None:
        with ExitStack() as resources:
            self._file: BinaryIO = resources.enter_context(path.open("rb"))
            self.tags = self._read_tags(resources)
            """All that comes before the pixels."""
            self.syntax = transfer_syntax(self.tags)
            self._pixels_at = self._file.tell()
            self._size = self._file.seek(0, os.SEEK_END)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def header(self) -> bytes:
        """The tags as they are encoded, though inflated."""
        return self._bytes(0, self._pixels_at)

    @cached_property
    def frames(self) -> list[list[Span]]:
        """Where each frame lies: fewer than claimed if the file is cut off."""
        tags = self.tags
        if "Rows" not in tags or "Columns" not in tags:
            raise SourceError("it holds no picture")
        check_size(tags.Columns, tags.Rows)
        if tags.get("BitsAllocated") not in (8, 16) or tags.get("SamplesPerPixel", 1) not in (1, 3):
            raise SourceError("only grey or colour DICOM pictures of 8 to 16 bits are supported")
        if self.syntax in uid.MPEGTransferSyntaxes:
            raise SourceError("it is a video among other files; name it alone")
        start, length = self._find_pixels()
        if self.syntax.is_encapsulated:
            return self._group(self._fragments(start))
        samples = 2 if tags.PhotometricInterpretation == "YBR_FULL_422" else tags.get("SamplesPerPixel", 1)
        each = tags.Rows * tags.Columns * samples * tags.BitsAllocated // 8
        count = min(claimed_frames(self.tags), min(length, self._size - start) // each)
        return [[(start + index * each, each)] for index in range(count)]

    def read(self, index: int) -> Array:
        """HxW stored values, masked to the bits in use and with their sign, or HxWx3 RGB."""
        tags, values = self.tags, self._decode(self.frames[index])
        unused = above = tags.BitsAllocated - tags.BitsStored
        if not self.syntax.is_encapsulated and tags.BitsStored <= (tags.get("HighBit") or 0) < tags.BitsAllocated:
            above = tags.BitsAllocated - 1 - tags.HighBit  # older editions let the bits in use lie anywhere
        values = values.astype(f"{'i' if tags.PixelRepresentation else 'u'}{tags.BitsAllocated // 8}", copy=False)
        return cast(Array, values << above >> unused) if unused else np.ascontiguousarray(values)

    def copy_stream(self, target: BinaryIO) -> None:
        """The fragments of an MPEG transfer syntax, which together are one video file."""
        for start, length in self._fragments(self._find_pixels()[0]):
            for at in range(start, min(start + length, self._size), _COPIED_AT_ONCE):
                target.write(self._bytes(at, min(_COPIED_AT_ONCE, start + length - at)))

    def _decode(self, spans: list[Span]) -> Array:
        tags, data = self.tags, b"".join(self._bytes(*span) for span in spans)
        if self._swapped_bytes:
            start, length = spans[0]
            odd = (start - self._pixels_at) % 2
            words = np.frombuffer(self._bytes(start - odd, (length + odd + 1) // 2 * 2), np.uint16)
            data = words.byteswap().tobytes()[odd : odd + length]
        if self.syntax.is_encapsulated:
            if (size := _coded_size(data)) and size != (tags.Columns, tags.Rows):
                raise SourceError(f"it is coded as {size[0]}x{size[1]}, not {tags.Columns}x{tags.Rows}")
            grey = tags.get("SamplesPerPixel", 1) == 1
            # Other colour is left to pydicom, which knows when the tags or the JPEG's own markers name its space.
            plain_rgb = self.syntax in uid.JPEGLSTransferSyntaxes and tags.PhotometricInterpretation == "RGB"
            if (grey or plain_rgb) and self.syntax in _QUICK_DECODERS:
                shape = (tags.Rows, tags.Columns) if grey else (tags.Rows, tags.Columns, 3)
                with suppress(RuntimeError):  # pydicom's decoders may yet forgive a maker's quirk
                    return np.reshape(_QUICK_DECODERS[self.syntax](data), shape)
            data = encapsulate([data])
        options = as_pixel_options(tags, number_of_frames=1, pixel_keyword="PixelData", pixel_vr="OB")
        options.setdefault("planar_configuration", 0)
        options.pop("extended_offsets", None)
        if not self.syntax.is_encapsulated and tags.get("SamplesPerPixel", 1) == 1:
            options["bits_stored"] = tags.BitsAllocated  # pydicom would keep the lowest bits, whatever HighBit says
        return get_decoder(self.syntax).as_array(data, index=0, validate=False, **options)[0]

    def _read_tags(self, resources: ExitStack) -> Dataset:
        read_preamble(self._file, force=True)
        meta = read_dataset(self._file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
            self._file.seek(0)
            return pydicom.dcmread(self._file, stop_before_pixels=True, force=True)
        # pydicom would inflate the whole run into memory.
        inflated = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        while not inflater.eof and (chunk := self._file.read(2**14)):
            inflated.write(inflater.decompress(chunk))
        inflated.seek(0)
        self._file = cast(BinaryIO, inflated)
        tags = read_dataset(self._file, False, True, stop_when=lambda tag, *_: tag == _PIXEL_DATA)
        tags.file_meta = FileMetaDataset(meta)
        return tags

    def _find_pixels(self) -> Span:
        order, head = "<" if self.syntax.is_little_endian else ">", self._bytes(self._pixels_at, 12)
        if len(head) < 8 or struct.unpack_from(f"{order}2H", head) != _PIXEL_DATA:
            raise SourceError("its pixels are missing")
        explicit = head[4:8] in (b"OB\0\0", b"OW\0\0", b"UN\0\0")
        self._swapped_bytes = order == ">" and head[4:6] == b"OW" and self.tags.BitsAllocated == 8
        return self._pixels_at + 8 + 4 * explicit, struct.unpack_from(f"{order}I", head, 4 + 4 * explicit)[0]

    def _fragments(self, at: int) -> list[Span]:
        """Without the first item, the offset table, which is often empty and sometimes wrong."""
        items = []
        while (head := self._bytes(at, 8))[:4] == _ITEM and len(head) == 8:
            length = int.from_bytes(head[4:], "little")
            items.append((at + 8, length))
            at += 8 + length
        return items[1:]

    def _group(self, fragments: list[Span]) -> list[list[Span]]:
        frames: list[list[Span]] = []
        for start, length in fragments:
            if not frames or self.syntax == uid.RLELossless or self._bytes(start, 8).startswith(_FRAME_STARTS):
                frames.append([])
            frames[-1].append((start, length))
        return [spans for spans in frames[: claimed_frames(self.tags)] if sum(spans[-1]) <= self._size]

    def _bytes(self, start: int, length: int) -> bytes:
        self._file.seek(start)
        return self._file.read(length)


def _coded_size(data: bytes) -> tuple[int, int] | None:
    """The width and height in a JPEG, JPEG-LS or JPEG 2000 header, which the decoder would allocate unasked."""
    if not data.startswith(b"\xff\xd8"):
        if (at := data.find(_J2K_START, 0, 4096)) < 0 or not data.startswith(_FRAME_STARTS):
            return None
        right, bottom, left, top = struct.unpack_from(">4I", data, at + 8)
        return right - left, bottom - top
    at = 2
    while data[at + 1] not in _JPEG_FRAME_HEADERS:
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
    height, width = struct.unpack_from(">2H", data, at + 5)
    return width, height
