"""Which encoder and pixel format a video gets, and its frames made fit for them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

import av
import numpy as np

from arf_core.errors import SinkError
from arf_core.formats.depth import Depth, as_shown, as_unsigned, at_depth, depth_of
from arf_core.formats.geometry import full_chroma
from arf_core.formats.pixel_formats import BT709, BT2020, convert, format_name, matrix_code, subsampling
from arf_core.formats.source_info import SourceInfo
from arf_core.frame import Colour, Frame
from arf_core.sinks.codecs import CODECS, DEFAULT_QUALITY, Codec, editing_codec, profile_at, rate_factor
from arf_core.sinks.sink import SinkOptions

# The fastest search at a low CRF spends bits instead of time. It also has no B-frames, with which fragmented MP4 loses
# the last frame of an uneven clip, and x265 mistimes a very short one.
_X264 = {"preset": "ultrafast", "x264opts": "8x8dct=1"}
_X265 = {"preset": "ultrafast"}
_SMALLEST_X265_SIDE = 64
_AV1 = {"preset": "10", "svtav1-params": "pred-struct=1"}  # low delay, for the same reason
_AV1_BLOCK = 8
_SMALLEST_DNXHR = (256, 120)
_FFV1_TWINS = {"gbrp": "bgr0", "gbrap": "bgra", "gbrap9le": "gbrap10le"}

os.environ.setdefault("SVT_LOG", "1")  # or the AV1 encoder prints its whole set-up; it has no option for that


@dataclass(frozen=True)
class Encoding:
    codec: str
    pixel_format: str
    colour: Colour
    size: tuple[int, int]
    options: dict[str, str]

    def picture(self, frame: Frame) -> av.VideoFrame:
        if self.pixel_format.startswith("yuv"):
            frame = _as_yuv(frame, self.pixel_format)
        if "444" in self.pixel_format:
            frame = full_chroma(frame)
        if not av.VideoFormat(self.pixel_format).components[-1].is_alpha:
            frame = replace(frame, alpha=None)
        return convert(frame, self.pixel_format, self.colour, self.size)


def choose_encoding(frame: Frame, container: str, source: SourceInfo, options: SinkOptions) -> Encoding:
    """For an unsigned frame, and FFmpeg's name of the container.

    RGB that was video keeps its full colour resolution. Other RGB becomes 4:2:0, which plays everywhere. If a depth is
    asked for, a codec is chosen that has it, where there is one.
    """
    codec, quality, lossless = options.codec, options.quality, options.lossless
    if (own := editing_codec(*source.codec)) and not lossless and container != "mp4" and codec in (None, own[0]):
        # Interlaced DNxHD has no DNxHR twin, and ProRes serves an editor as well.
        codec, quality = codec or ("prores" if frame.interlaced else own[0]), quality or own[1]
    if codec == "prores":
        return _prores(frame, quality)
    if codec == "dnxhr":
        return _dnxhr(frame, quality)
    bits, has_alpha, is_rgb = frame.bits, frame.alpha is not None, frame.layout == "rgb"
    sampling = subsampling(frame) if frame.layout == "yuv" else "444" if is_rgb and source.full_chroma else "420"
    too_deep = (bool(options.depth) or not is_rgb) and bits > 12
    if lossless or (container == "matroska" and not (codec or quality) and (has_alpha or too_deep)):
        return _lossless(frame, container, sampling, codec)
    if has_alpha and container == "mov" and not codec:
        return _prores(frame, quality)
    if options.for_players:
        sampling, bits = "420", min(bits, 10 if frame.appearance.colour.is_hdr else 8)
    if codec == "av1":
        if frame.interlaced or frame.size[0] % 2 or frame.size[1] % 2:
            raise SinkError("this AV1 encoder takes only progressive frames with even sides; use h264")
        if max(frame.size) <= _AV1_BLOCK:  # it would write past the end of its own buffer
            raise SinkError(f"this AV1 encoder takes no frame of {_AV1_BLOCK}x{_AV1_BLOCK} pixels or less; use h264")
        name = "yuv420p" if bits <= 8 else "yuv420p10le"
        return _tagged(frame, "libsvtav1", name, {**_AV1, "crf": str(rate_factor("av1", quality))})
    suits_x265 = not frame.interlaced and min(frame.size) >= _SMALLEST_X265_SIDE
    if codec == "hevc" and not suits_x265:
        raise SinkError(f"HEVC is written only progressive, and at least {_SMALLEST_X265_SIDE} pixels a side; use h264")
    if codec == "h264" or (codec is None and (bits <= 8 or not suits_x265)):
        settings = {**_X264, "crf": str(rate_factor("h264", quality)), **_x264_hdr(frame)}
        return _tagged(frame, "libx264", _yuv_format(frame, sampling, 8 if bits <= 8 else 10), settings)
    # Phones, televisions and graphics cards play deep video as HEVC, not as H.264.
    hdr = _x264_hdr(frame).get("x264-params", "").replace("mastering-", "master-").replace("cll", "max-cll")
    depth = 8 if bits <= 8 else 10 if bits <= 10 or (is_rgb and not options.depth) else 12
    settings = {"crf": str(rate_factor("hevc", quality)), "x265-params": f"log-level=none:bframes=0:{hdr}".rstrip(":")}
    return _tagged(frame, "libx265", _yuv_format(frame, sampling, depth), _X265 | settings)


def _lossless(frame: Frame, container: str, sampling: str, codec: Codec | None) -> Encoding:
    is_rgb, hdr = frame.layout == "rgb", _x264_hdr(frame)
    exact_in_x264 = frame.alpha is None and frame.bits in ((8,) if is_rgb else (8, 10))
    # FFV1 keeps any planes as they are, but PyAV cannot give it a pixel shape or HDR10 levels.
    prefers_x264 = container != "matroska" or frame.appearance.pixel_aspect != 1 or bool(hdr)
    if exact_in_x264 and (codec == "h264" or (codec is None and prefers_x264)):
        sampling = sampling if sampling in ("420", "422") else "444"  # whose samples are repeated, not interpolated
        encoder, name = ("libx264rgb", "rgb24") if is_rgb else ("libx264", _yuv_format(frame, sampling, frame.bits))
        return _tagged(frame, encoder, name, {"preset": "ultrafast", "qp": "0", **hdr})
    if codec == "h264":
        raise SinkError("H.264 cannot hold such frames exactly; use ffv1 in .mkv")
    if container == "mov":
        raise SinkError("MOV has no lossless codec for such frames; use .mkv")
    return _tagged(frame, "ffv1", _FFV1_TWINS.get(format_name(frame), format_name(frame)), {"level": "3", "g": "1"})


def _prores(frame: Frame, quality: int | None) -> Encoding:
    has_alpha = frame.alpha is not None
    profile = (
        profile_at("prores", quality) if quality else "4444" if has_alpha else profile_at("prores", DEFAULT_QUALITY)
    )
    name = "yuv422p10le" if profile not in ("4444", "XQ") else "yuva444p10le" if has_alpha else "yuv444p10le"
    # prores_aw is several times as fast, but takes no odd width.
    encoder = "prores_ks" if name.startswith("yuva") or frame.size[0] % 2 else "prores_aw"
    settings = {"profile": str(CODECS["prores"].profiles.index(profile)), "vendor": "apl0"}
    return _in_video_range(frame, _tagged(frame, encoder, name, settings))


def _dnxhr(frame: Frame, quality: int | None) -> Encoding:
    if frame.interlaced or any(side < least for side, least in zip(frame.size, _SMALLEST_DNXHR, strict=True)):
        raise SinkError("DNxHR is progressive, and at least {}x{}; use --codec prores".format(*_SMALLEST_DNXHR))
    profile = profile_at("dnxhr", quality) if quality else "HQX" if frame.bits > 8 else "HQ"
    name = {"HQX": "yuv422p10le", "444": "yuv444p10le"}.get(profile, "yuv422p")
    return _in_video_range(frame, _tagged(frame, "dnxhd", name, {"profile": f"dnxhr_{profile.lower()}"}))


def _in_video_range(frame: Frame, encoding: Encoding) -> Encoding:
    """Editors take these codecs as limited in range, whatever a tag says, and guess a missing matrix badly."""
    matrix = (
        matrix_code(frame) if frame.layout == "yuv" else BT709 if frame.layout == "grey" else encoding.colour.matrix
    )
    return replace(encoding, colour=replace(encoding.colour, matrix=matrix, full_range=False))


def _tagged(frame: Frame, encoder: str, pixel_format: str, options: dict[str, str]) -> Encoding:
    colour = frame.appearance.colour
    if frame.layout == "rgb" and pixel_format.startswith("yuv"):
        colour = replace(colour, matrix=BT2020 if colour.primaries == BT2020 else BT709, full_range=False)
    elif not pixel_format.startswith(("yuv", "gray")):
        colour = replace(colour, matrix=0)
    return Encoding(encoder, pixel_format, colour, frame.size, options)


def _x264_hdr(frame: Frame) -> dict[str, str]:
    colour = frame.appearance.colour
    hdr = (("mastering-display", colour.mastering_display), ("cll", colour.light_level))
    parameters = ":".join(f"{name}={value}" for name, value in hdr if value)
    return {"x264-params": parameters} if parameters else {}


def _yuv_format(frame: Frame, sampling: str, bits: int) -> str:
    """The nearest that H.264 and HEVC have with no less chroma. They hold odd sizes only as 4:4:4."""
    (width, height), sampling = frame.size, {"411": "422", "410": "420", "440": "444"}.get(sampling, sampling)
    if width % 2 or (sampling == "420" and height % (4 if frame.interlaced else 2)):
        sampling = "444"
    return f"yuv{sampling}p{f'{bits}le' if bits > 8 else ''}"


def _as_yuv(frame: Frame, pixel_format: str) -> Frame:
    """Grey with neutral chroma, which every player takes and which leaves its levels alone. Others pass."""
    if frame.layout != "grey":
        return frame
    layout, (width, height) = av.VideoFormat(pixel_format), frame.size
    shape = (layout.chroma_height(height), layout.chroma_width(width))
    neutral = np.broadcast_to(np.array((frame.peak + 1) // 2, frame.planes[0].dtype), shape)
    return replace(frame, planes=(frame.planes[0], neutral, neutral))


def for_video(frame: Frame, keep_values: bool, depth: Depth | None, note: Callable[[str], None]) -> Frame:
    """Video has no window, sign or floats. A frame that has gives up either them, or else its stored values."""
    look, kind = frame.appearance, frame.planes[0].dtype.kind
    if depth == "float":
        raise SinkError("no video codec holds floating-point values; use .tif")
    if kind == "u" and not look.inverted and not look.window:
        return at_depth(frame, depth)
    if not keep_values or depth not in (None, depth_of(frame)):
        if depth_of(frame) != 8 and not frame.dicom_header:
            note(f"the video shows the display window in {depth or 8} bits; .tif keeps every value")
        return as_shown(frame, depth or 8)
    if kind == "f":
        raise SinkError("no video codec holds floating-point values; use .tif, or choose a --depth")
    frame, changes = as_unsigned(frame)
    for change in changes:
        note(change)
    if frame.dicom_header and (look.tone_curve or look.window not in (None, (0, frame.peak))):
        note("the video holds the stored values, without their display window")
    return frame
