"""A video's colour, orientation, pixel shape and field order, read from FFmpeg's tags."""

import os
import struct
import zlib
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import av.filter
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorRange

from arf_core.formats.container import PNG_SIGNATURE, fraction
from arf_core.frame import UNSPECIFIED, Appearance, Colour, Orientation

_RESERVED = (0, 3)
_MOST_PROFILE_BYTES = 2**24
_NEVER_KEPT = {
    "A53_CC": "closed captions",
    "DOVI_RPU_BUFFER": "Dolby Vision data",
    "DYNAMIC_HDR_PLUS": "HDR10+ data",
    "STEREO3D": "stereo 3D layout",
    "EXIF": "EXIF tags",
}


def appearance_of(stream: av.VideoStream, first: av.VideoFrame, path: Path | None) -> Appearance:
    is_png = stream.codec_context.name in ("png", "apng")
    if is_png:  # PyAV frees the name of a PNG's profile twice if it sees it, and so crashes
        first = _filtered(first, "sidedata", "mode=delete:type=ICC_PROFILE") or first
    # `first.side_data` would tie the picture into a reference cycle, which holds its memory for long.
    side_data = {kind.name: bytes(data) for kind, data in SideDataContainer(first).items()}  # type: ignore[call-arg]
    light_level = side_data.get("CONTENT_LIGHT_LEVEL")
    colour = Colour(
        mastering_display=_mastering_display(side_data.get("MASTERING_DISPLAY_METADATA")),
        light_level="{},{}".format(*struct.unpack_from("2I", light_level)) if light_level else "",
        chroma_location=first.chroma_location,
        icc_profile=_png_profile(path) if is_png and path else side_data.get("ICC_PROFILE", b""),
    )
    aspect = fraction(stream.sample_aspect_ratio) or fraction(stream.codec_context.sample_aspect_ratio) or Fraction(1)
    if is_png and stream.container.format.name.endswith(("image2", "png_pipe")):
        aspect = 1 / aspect  # FFmpeg takes pHYs, which counts pixels to a unit, for a pixel's size
    return Appearance(
        colour=retagged(colour, first),
        orientation=_orientation(side_data.get("DISPLAYMATRIX")),
        pixel_aspect=aspect,
        # PyAV does not show this flag, and containers often lack it, but a filter can select by it.
        bottom_field_first=first.interlaced_frame
        and bool(_filtered(first, "select", "eq(interlace_type,BOTTOMFIRST)")),
    )


def crop_of(stream: av.VideoStream) -> tuple[int, ...]:
    """The pixels that the container hides at the top, bottom, left and right. The decoder knows nothing of them."""
    codec = stream.codec_context
    top, bottom, left, right = crop = struct.unpack_from("<4I", codec.coded_side_data.get("frame_cropping", bytes(16)))
    return crop if any(crop) and top + bottom < codec.height and left + right < codec.width else ()


def extras_of(stream: av.VideoStream) -> tuple[str, ...]:
    streams, side_data = stream.container.streams, stream.codec_context.coded_side_data
    found = {
        "sound": streams.audio,
        "subtitles": streams.subtitles,
        "360° projection": "spherical" in side_data,
        "stereo 3D layout": any(side_data.get("stereo_3d", b"")[:4]),
    }
    return tuple(name for name, present in found.items() if present)


def losses_of(stream: av.VideoStream, first: av.VideoFrame) -> tuple[str, ...]:
    """A note on each thing that travels with the pictures, and reaches no output."""
    if stream.codec_context.name in ("png", "apng"):  # whose side data is not safe to look at, as above
        return ()
    kinds = {kind.name for kind in SideDataContainer(first).keys()}  # type: ignore[call-arg]  # noqa: SIM118
    if "stereo_3d" in stream.codec_context.coded_side_data:
        kinds.discard("STEREO3D")
    return tuple(f"the {name} could not be kept" for kind, name in _NEVER_KEPT.items() if kind in kinds)


def retagged(colour: Colour, picture: av.VideoFrame) -> Colour:
    """With the tags that may change from frame to frame taken from this one."""
    matrix, primaries, transfer = (
        UNSPECIFIED if code in _RESERVED else int(code)
        for code in (picture.colorspace, picture.color_primaries, picture.color_trc)
    )
    layout = picture.format
    if layout.is_rgb or layout.name.startswith("yuvj") or picture.color_range == ColorRange.JPEG:
        full_range: bool | None = True
    elif picture.color_range == ColorRange.MPEG:
        full_range = False
    else:
        full_range = True if len(layout.components) < 3 else None
    return replace(colour, matrix=matrix, primaries=primaries, transfer=transfer, full_range=full_range)


def _orientation(display_matrix: bytes | None) -> Orientation:
    """The matrix takes (x, y) to (ax + cy, bx + dy)."""
    if not display_matrix:
        return Orientation()
    a, b, _, c, d = struct.unpack_from("5i", display_matrix)
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


def _mastering_display(data: bytes | None) -> str:
    """From an AVMasteringDisplayMetadata: ten rationals, then whether the primaries and the luminances are known."""
    numbers = struct.unpack_from("22i", data) if data else (0,) * 22
    if not all(numbers[20:] + numbers[1:20:2]):
        return ""
    values = [above / below for above, below in zip(numbers[:20:2], numbers[1:20:2], strict=True)]
    red, green, blue, white = (f"({values[i] * 50_000:.0f},{values[i + 1] * 50_000:.0f})" for i in (0, 2, 4, 6))
    return f"G{green}B{blue}R{red}WP{white}L({values[9] * 10_000:.0f},{values[8] * 10_000:.0f})"


def _png_profile(path: Path) -> bytes:
    with path.open("rb") as file, suppress(struct.error, zlib.error):
        length, kind = (-4, b"") if file.read(8) == PNG_SIGNATURE else (0, b"IDAT")
        while kind not in (b"IDAT", b"iCCP"):
            file.seek(length + 4, os.SEEK_CUR)
            length, kind = struct.unpack(">I4s", file.read(8))
        if kind == b"iCCP":  # a name, a zero, a method, and the compressed profile
            packed = file.read(min(length, _MOST_PROFILE_BYTES)).partition(b"\0")[2][1:]
            return zlib.decompressobj().decompress(packed, _MOST_PROFILE_BYTES)
    return b""


def _filtered(picture: av.VideoFrame, name: str, arguments: str) -> av.VideoFrame | None:
    graph = av.filter.Graph()
    start = graph.add_buffer(width=picture.width, height=picture.height, format=picture.format, time_base=Fraction(1))
    graph.link_nodes(start, graph.add(name, arguments), graph.add("buffersink")).vpush(picture)
    with suppress(av.BlockingIOError):
        return graph.vpull()
    return None
