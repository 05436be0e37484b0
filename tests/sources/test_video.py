"""A video comes out as it went in: times, size, orientation, colour, depth and fields."""

import io
import socket
import sys
from fractions import Fraction
from itertools import product

import av
import numpy as np
import pytest

from arf_core.errors import SourceError
from arf_core.formats.display import to_display
from arf_core.frame import Appearance, Colour, Frame
from arf_core.sources import open_source, video
from made_media import copy, decode, numbered, picture, random_pixels, read, same_pixels, save, write_video

CONTAINERS = ["mp4", "mov", "mkv"]


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_each_frame_keeps_its_own_time(tmp_path, suffix):
    times_ms = [33 * index for index in range(10)] + [330 + 200 * index for index in range(10)]
    source = write_video(tmp_path / "in.mkv", 20, times_ms=times_ms)
    assert [frame.timestamp_s for frame in read(source)] == pytest.approx(np.divide(times_ms, 1000))
    saved = copy(source, tmp_path / f"out.{suffix}")
    assert [frame.time for frame in decode(saved.path)] == pytest.approx(np.divide(times_ms, 1000), abs=1e-4)


@pytest.mark.parametrize(("degrees", "mirrored"), list(product((0, 90, 180, 270), (False, True))))
def test_a_turned_video_is_turned_once(tmp_path, degrees, mirrored):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :16] = 255
    wanted = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    source = write_video(
        tmp_path / "in.mp4", [picture(stored)], prepare=lambda _, stream: stream.set_display_rotation(degrees, mirrored)
    )
    for path in (source, *(copy(source, tmp_path / f"out.{suffix}").path for suffix in ("mp4", "mkv", "png", "y4m"))):
        assert np.array_equal(to_display(read(path)[0]) > 128, wanted > 128), path.name


@pytest.mark.parametrize("size", [(65, 49), (1, 1), (2, 1), (64, 49)])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "gray", "bgr0", "yuv411p"])
def test_any_size_comes_out_the_same(tmp_path, size, pixel_format):
    source = write_video(tmp_path / "in.mkv", [picture(numbered(0, size), pixel_format)], codec="ffv1", level=1)
    (before,), (after,) = read(source), read(copy(source, tmp_path / "out.mp4").path)
    assert (after.size, after.peak) == (size, before.peak)
    assert abs(to_display(after).mean() - to_display(before).mean()) < 2


@pytest.mark.parametrize("size", [(64, 48), (1280, 720)])
def test_rgb_is_converted_by_the_matrix_that_it_is_tagged_with(tmp_path, size):
    saved = save([np.full((*size[::-1], 3), (40, 180, 60), np.uint8)], tmp_path / "out.mp4")
    (coded,) = decode(saved.path)
    luma = 16 + 219 / 255 * (0.2126 * 40 + 0.7152 * 180 + 0.0722 * 60)
    assert (coded.colorspace, coded.color_range, coded.to_ndarray()[0, 0]) == (1, 1, pytest.approx(luma, abs=1))
    assert to_display(read(saved.path)[0])[9, 9] == pytest.approx((40, 180, 60), abs=2)


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize(("bits", "transfer", "full_range"), [(8, 1, True), (10, 18, False), (10, 16, True)])
def test_range_levels_and_colour_tags_are_kept(tmp_path, suffix, bits, transfer, full_range):
    ramp = np.tile(np.arange(2**bits, dtype=np.uint8 if bits == 8 else np.uint16), (64, 1))
    chroma = np.full((32, 2**bits // 2), 2**bits // 2, ramp.dtype)
    colour = Colour(9, 9, transfer, full_range)
    frame = Frame((ramp, chroma, chroma), 2**bits - 1, 0, 0, appearance=Appearance(colour))
    source = save([frame], tmp_path / "in.mkv", lossless=True).path
    for lossless in (False, True):
        (coded,) = decode(saved := copy(source, tmp_path / f"{lossless}.{suffix}", lossless=lossless).path)
        assert (coded.colorspace, coded.color_primaries, coded.color_trc) == (9, 9, transfer)
        assert coded.color_range == 1 + full_range
        assert np.abs(read(saved)[0].planes[0] - ramp.astype(int)).max() <= (0 if lossless else 3)


@pytest.mark.parametrize("lossless", [False, True])
def test_hdr10_light_levels_are_kept(tmp_path, lossless):
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    options = {"x265-params": f"log-level=none:bframes=0:master-display={display}:max-cll=1000,400"}
    pictures = [picture(numbered(0, (64, 64)), "yuv420p10le")]
    source = write_video(tmp_path / "in.mp4", pictures, codec="libx265", options=options)
    colour = read(copy(source, tmp_path / "out.mp4", lossless=lossless).path)[0].appearance.colour
    assert (colour.mastering_display, colour.light_level) == (display, "1000,400")


@pytest.mark.parametrize(("name", "lossless"), [("a.mp4", False), ("a.mkv", False), ("a.mkv", True), ("a.y4m", False)])
@pytest.mark.parametrize("order", ["tff", "bff"])
def test_field_order_and_pixel_shape_are_kept(tmp_path, name, lossless, order):
    header = f"YUV4MPEG2 W64 H48 F25:1 I{order[0]} A64:45 C420mpeg2\n".encode()
    (tmp_path / "in.y4m").write_bytes(header + (b"FRAME\n" + picture(numbered(0)).to_ndarray().tobytes()) * 3)
    for frame in read(copy(tmp_path / "in.y4m", tmp_path / name, lossless=lossless).path):
        assert frame.interlaced
        assert frame.appearance.bottom_field_first == (order == "bff")
        assert frame.appearance.pixel_aspect == Fraction(64, 45)


def test_joined_recordings_of_two_sizes_give_every_frame_in_rising_time(tmp_path):
    sizes = [(64, 48), (32, 32)]
    parts = [write_video(tmp_path / "a.ts", [picture(numbered(i, s)) for i in range(5)]).read_bytes() for s in sizes]
    (tmp_path / "in.ts").write_bytes(b"".join(parts))
    assert [frame.size for frame in read(tmp_path / "in.ts")] == [sizes[0]] * 5 + [sizes[1]] * 5
    saved = copy(tmp_path / "in.ts", tmp_path / "out.mp4")
    assert [(frame.width, frame.time) for frame in decode(saved.path)] == [(64, index / 25) for index in range(10)]
    assert "size changed" in saved.notes[0]


def test_a_broadcast_that_begins_between_key_frames_is_not_damaged(tmp_path):
    whole = write_video(tmp_path / "a.ts", 40, options={"g": "10", "x264-params": "scenecut=0"}).read_bytes()
    (tmp_path / "in.ts").write_bytes(whole[188 * 12 :])
    with open_source(tmp_path / "in.ts") as source:
        assert same_pixels(list(source.frames()), read(tmp_path / "a.ts")[10:])
        assert source.info.frame_count == 30


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "flv", "y4m"])
def test_a_cut_off_file_gives_its_good_frames_and_then_says_so(tmp_path, suffix):
    noise = [picture(random_pixels((48, 64, 3), seed=index)) for index in range(30)]
    coding = {"codec": "wrapped_avframe"} if suffix == "y4m" else {"options": {"bf": "0"}}
    index_first = {"movflags": "faststart"} if suffix == "mp4" else None
    path = write_video(tmp_path / f"in.{suffix}", noise, container_options=index_first, **coding)
    whole, good = read(path), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 5 // 8])
    with open_source(path) as source, pytest.raises(SourceError, match="cut off"):
        good.extend(source.frames())
    assert len(good) >= 12
    assert same_pixels(good, whole[: len(good)])


@pytest.mark.parametrize(("suffix", "kept"), [("mkv", True), ("mov", True), ("png", True), ("mp4", False)])
def test_transparency_is_kept_or_its_loss_is_told(tmp_path, suffix, kept):
    opacity = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (48, 1))
    rgba = av.VideoFrame.from_ndarray(np.dstack((numbered(0), opacity)), "rgba")
    saved = copy(write_video(tmp_path / "in.mov", [rgba], codec="png"), tmp_path / f"out.{suffix}")
    (frame,) = read(saved.path)
    assert np.abs(to_display(frame) - numbered(0).astype(int)).mean() < 3
    if kept:
        assert frame.alpha / frame.peak == pytest.approx(opacity / 255, abs=0.01)
    else:
        assert "transparency" in saved.notes[0]


@pytest.mark.parametrize("pixel_format", ["nv12", "yuyv422", "bgr24", "gray16be", "rgb48be"])
def test_packed_formats_are_read_at_their_own_depth(tmp_path, pixel_format):
    stored = picture(numbered(0), pixel_format)
    (frame,) = read(write_video(tmp_path / "in.nut", [stored], codec="rawvideo"))
    wanted = stored.to_ndarray(format="gray" if "gray" in pixel_format else "rgb24")
    assert frame.bits == (16 if pixel_format.endswith("be") else 8)
    assert np.abs(to_display(frame) - wanted.astype(int)).mean() < 2


def test_a_file_too_large_to_count_still_seeks_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "_COUNTED_UP_TO_BYTES", 0)
    path = write_video(tmp_path / "in.mkv", 30, options={"g": "8"})
    with open_source(path) as source:
        assert source.info.frame_count == 30
        assert same_pixels(source.frames(19), read(path)[19:])


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    path = write_video(tmp_path / "in.avi", 2, prepare=lambda container, _: container.metadata.update(title="cafe"))
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert copy(path, tmp_path / "out.mp4").frame_count == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"),
        ("a.ffconcat", "ffconcat version 1.0\nfile {url}\n"),
    ],
    ids=["playlist", "concat"],
)
def test_a_local_file_never_causes_a_network_request(tmp_path, name, text):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        (tmp_path / name).write_text(text.format(url=f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"))
        with pytest.raises(SourceError):
            read(tmp_path / name)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_fragments_cut_off_within_an_index_are_noticed(tmp_path):
    options = {"options": {"g": "5"}, "container_options": {"movflags": "frag_keyframe+empty_moov"}}
    whole = write_video(path := tmp_path / "in.mp4", 20, **options).read_bytes()
    path.write_bytes(whole[: whole.rindex(b"moof") + 30])
    with pytest.raises(SourceError, match=r"cut off|breaks off"):
        read(path)


def pipe_in(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    return "-"


@pytest.mark.parametrize("kind", ["444ps", "420ph", "mono32", "monos", "mono14", "420p11"])
def test_y4m_samples_that_ffmpeg_would_take_for_bytes_are_refused(tmp_path, monkeypatch, kind):
    (path := tmp_path / "in.y4m").write_bytes(f"YUV4MPEG2 C{kind} W8 H8 F24:1\nFRAME\n".encode() + bytes(768))
    for spec in (path, pipe_in(monkeypatch, path.read_bytes())):
        with pytest.raises(SourceError, match=f"C{kind} is not supported; send integers"):
            open_source(spec)


@pytest.mark.parametrize(("kind", "size", "peak"), [("420paldv", 96, 255), ("mono", 64, 255), ("444p16", 384, 65535)])
def test_y4m_keeps_its_depth(monkeypatch, kind, size, peak):
    (frame,) = read(pipe_in(monkeypatch, f"YUV4MPEG2 C{kind} W8 H8 F24:1\nFRAME\n".encode() + bytes(size)))
    assert frame.peak == peak


def test_an_empty_pipe_points_to_the_program_before(monkeypatch):
    with pytest.raises(SourceError, match="the program before this one wrote nothing"):
        open_source(pipe_in(monkeypatch, b""))
