"""A video's colour, orientation, pixel shape and field order, read from FFmpeg's tags."""

import struct
from dataclasses import replace
from fractions import Fraction

import av
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorRange

from arf_core.frame import UNSPECIFIED, Appearance, Colour, Orientation
from arf_core.sources.container import fraction

_RESERVED = (0, 3)


def appearance_of(stream: av.VideoStream, first: av.VideoFrame) -> Appearance:
    # `first.side_data` would tie the picture into a reference cycle, which holds its memory for long.
    side_data = {kind.name: bytes(data) for kind, data in SideDataContainer(first).items()}  # type: ignore[call-arg]
    light_level = side_data.get("CONTENT_LIGHT_LEVEL")
    colour = Colour(
        mastering_display=_mastering_display(side_data.get("MASTERING_DISPLAY_METADATA")),
        light_level="{},{}".format(*struct.unpack_from("2I", light_level)) if light_level else "",
        icc_profile=side_data.get("ICC_PROFILE", b""),
    )
    return Appearance(
        colour=retagged(colour, first),
        orientation=_orientation(side_data.get("DISPLAYMATRIX")),
        pixel_aspect=fraction(stream.sample_aspect_ratio) or Fraction(1),
        bottom_field_first=first.interlaced_frame and _is_bottom_field_first(first),
    )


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


def _is_bottom_field_first(picture: av.VideoFrame) -> bool:
    """PyAV does not show this flag, and containers often lack it, but a filter can select by it."""
    graph = av.filter.Graph()
    start = graph.add_buffer(width=picture.width, height=picture.height, format=picture.format, time_base=Fraction(1))
    graph.link_nodes(start, graph.add("select", "eq(interlace_type,BOTTOMFIRST)"), graph.add("buffersink"))
    graph.vpush(picture)
    try:
        graph.vpull()
    except av.BlockingIOError:
        return False
    return True
