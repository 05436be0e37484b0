"""Local files opened through FFmpeg, and whether they are whole."""

import struct
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av
import cv2
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from arf_core.errors import SourceError
from arf_core.frame import MAX_SIDE, check_size

_PICTURE_FORMATS = "png jpg jpeg bmp tif tiff pgm ppm pnm webp gif jp2 tga dpx exr avif fits fit fts stk lsm"
PICTURE_SUFFIXES = frozenset(f".{name}" for name in _PICTURE_FORMATS.split())
HEAD_BYTES = 256
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
CODEC_THREADS = min(max(cv2.getNumberOfCPUs() // 2, 1), 8)
"""For a decoder, and for an encoder. More only interrupt the denoiser's threads, which then wait for each other."""
UNREADABLE = f"it is damaged, larger than {MAX_SIDE:,} pixels a side, or no video, picture, DICOM or TIFF file"
_NOT_Y4M = f"it is no Y4M stream, or larger than {MAX_SIDE:,} pixels a side"
_TEXT_AS_VIDEO = ("tty", "bin", "xbin", "adf", "idf")
_PICTURE_BRANDS = ("heic", "heix", "mif1", "avif")
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


def open_container(file: Path | BinaryIO) -> InputContainer:
    """A file's name is only a name, and nothing that it refers to is fetched from a network. A stream must be Y4M."""
    try:
        if isinstance(file, Path):
            head = head_of(file)
            known = "image2" if _is_one_picture(file, head) else None
            options = {"protocol_whitelist": "file"} | ({"pattern_type": "none"} if known else {})
            if head.startswith(PNG_SIGNATURE):  # given a decoder, FFmpeg would decode all of it, only to learn its size
                options["codec_whitelist"] = "none"
            return av.open(f"file:{file}", "r", known, container_options=options)
        return av.open(file, "r", format="yuv4mpegpipe")
    except (av.FFmpegError, ValueError) as error:
        raise SourceError(UNREADABLE if isinstance(file, Path) else _NOT_Y4M) from error


def head_of(path: Path) -> bytes:
    """Enough of a file to tell its format by."""
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def video_stream(container: InputContainer) -> av.VideoStream:
    """The first that is no cover picture."""
    if container.format.name in _TEXT_AS_VIDEO:
        raise SourceError(UNREADABLE)
    if len(container.streams.video) > 2 and container.metadata.get("major_brand") in _PICTURE_BRANDS:
        raise SourceError("a HEIC or AVIF picture in tiles is not supported; save it as PNG or JPEG")
    stream = next((s for s in container.streams.video if not s.disposition & Disposition.attached_pic), None)
    if stream is None:
        raise SourceError("it holds no video")
    if stream.codec_context is None:
        raise SourceError("FFmpeg has no decoder for its video")
    if stream.codec_context.width or stream.codec_context.height:
        check_size(stream.codec_context.width, stream.codec_context.height)
    return stream


def packets_of(container: InputContainer, *streams: Stream) -> Iterator["av.Packet[Any] | av.FFmpegError"]:
    """The streams' packets in file order. If the file breaks off, the error comes last."""
    wanted = {stream.index for stream in streams}
    for stream in container.streams:
        stream.discard = Discard.default if stream.index in wanted else Discard.all
    try:
        yield from (packet for packet in container.demux(*streams) if packet.size)
    except av.FFmpegError as error:
        yield error


def is_torn(packet: "av.Packet[Any]") -> bool:
    """In a transport stream, the same flag marks a mere break in the packets' numbering."""
    assert packet.stream
    return packet.is_corrupt and packet.stream.container.format.name != "mpegts"


def fraction(ratio: Any) -> Fraction:
    """From PyAV's AVRational; 0 if unknown."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio and ratio.denominator else Fraction(0)


def is_cut_off(path: Path, container: InputContainer) -> bool:
    """Whether a file that was read to its end is shorter than its structure says. FFmpeg seldom tells."""
    size, format_name = path.stat().st_size, container.format.name
    with path.open("rb") as file:
        if format_name.startswith("mov"):
            lasts = (entries[len(entries) - 1] for stream in container.streams if len(entries := stream.index_entries))
            return any(last.pos + last.size > size for last in lasts) or _ends_within_an_index(file, size)
        head = file.read(HEAD_BYTES)
    if format_name == "avi":  # some writers count the first 8 bytes too, and those that cannot seek leave all ones
        return size < int.from_bytes(head[4:8], "little") < 2**32 - 1
    if format_name.startswith("matroska") and (after := head.partition(_MATROSKA_SEGMENT)[2]):
        width = 9 - after[0].bit_length()
        unknown = (1 << 7 * width) - 1  # what a live recorder writes
        return size - (len(head) - len(after) + width) < int.from_bytes(after[:width]) & unknown < unknown
    return False


def _ends_within_an_index(file: BinaryIO, size: int) -> bool:
    """Of an MP4 in fragments, where the frames that a torn index lists are never even looked for."""
    end, kind = 0, b""
    while end + 16 <= size:
        file.seek(end)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
        end += max(long_length if length == 1 else length or size, 8)
    return end > size and kind == b"moof"


def _is_one_picture(path: Path, head: bytes) -> bool:
    """Where FFmpeg would see more: "%d" as a pattern of names, or the preview that a phone appends to a JPEG."""
    return path.suffix.lower() in PICTURE_SUFFIXES and ("%" in str(path) or head.startswith(b"\xff\xd8"))
