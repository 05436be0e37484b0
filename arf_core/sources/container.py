"""Local files opened through FFmpeg, and whether they are whole."""

import struct
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, cast

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from arf_core.errors import SourceError
from arf_core.frame import MAX_SIDE, check_size

UNREADABLE = f"it is damaged, larger than {MAX_SIDE:,} pixels a side, or no video, picture, DICOM or TIFF file"
_NOT_Y4M = f"it is no Y4M stream, or larger than {MAX_SIDE:,} pixels a side"
# PyAV 18 refuses a file whose tags are not UTF-8, unless told; PyAV 19 has no such argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_TEXT_AS_VIDEO = ("tty", "bin", "xbin", "adf", "idf")
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


def open_container(file: Path | BinaryIO) -> InputContainer:
    """A file's name is only a name, and nothing that it refers to is fetched from a network. A stream must be Y4M."""
    try:
        if isinstance(file, Path):
            options = {"protocol_whitelist": "file", "pattern_type": "none"}
            return cast(InputContainer, av.open(f"file:{file}", "r", container_options=options, **_ANY_TAGS))
        return av.open(file, "r", format="yuv4mpegpipe")
    except (av.FFmpegError, ValueError) as error:
        raise SourceError(UNREADABLE if isinstance(file, Path) else _NOT_Y4M) from error


def video_stream(container: InputContainer) -> av.VideoStream:
    """The first that is no cover picture."""
    if container.format.name in _TEXT_AS_VIDEO:
        raise SourceError(UNREADABLE)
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
    return packet.is_corrupt and packet.stream.container.format.name != "mpegts"


def fraction(ratio: Any) -> Fraction:
    """From PyAV 18's Fraction or None, or PyAV 19's AVRational; 0 if unknown."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio and ratio.denominator else Fraction(0)


def is_cut_off(path: Path, format_name: str) -> bool:
    """Whether the file is shorter than its own structure says. FFmpeg takes most such ends for ordinary ones."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if format_name.startswith("mov"):
            return _last_box_end(file, size) > size
        head = file.read(256)
    if format_name == "avi":
        return size < 8 + int.from_bytes(head[4:8], "little") < 2**32
    if format_name.startswith("matroska") and (after := head.partition(_MATROSKA_SEGMENT)[2]):
        width = 9 - after[0].bit_length()
        unknown = (1 << 7 * width) - 1  # what a live recorder writes
        return size - (len(head) - len(after) + width) < int.from_bytes(after[:width]) & unknown < unknown
    return False


def _last_box_end(file: BinaryIO, size: int) -> int:
    """Makers append things that are not boxes, so only boxes that hold frames or their index count."""
    end = 0
    while end + 16 <= size:
        file.seek(end)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
        length = long_length if length == 1 else length
        if length < 8 or (end + length > size and kind not in (b"mdat", b"moof", b"moov")):
            break
        end += length
    return end
