"""What every source promises, whatever its format."""

import io
import sys
from itertools import islice, pairwise

import cv2
import numpy as np
import pytest
import tifffile
from pydicom import uid

from arf_core.errors import SourceError
from arf_core.formats.display import to_display
from arf_core.sources import SourceOptions, open_source
from fake_camera import FakeCamera
from made_media import numbered, read, same_pixels, write_dicom, write_video

COUNT = 60
GREY = np.stack([numbered(index)[..., 0] for index in range(COUNT)])
B_FRAMES = {"g": "12", "bf": "3", "x264-params": "b-adapt=0:scenecut=0"}


def pictures(folder):
    for index in range(COUNT):
        cv2.imwrite(str(folder / f"frame{index}.png"), numbered(index))
    return folder


def dicom_series(folder):
    for index in range(COUNT):
        write_dicom(folder / f"IM{index}", GREY[index : index + 1], InstanceNumber=index)
    return folder


def tiff(folder):
    tifffile.imwrite(folder / "a.tif", GREY, compression="zlib")
    return folder / "a.tif"


def raw(folder):
    GREY.tofile(folder / "a.raw")
    return folder / "a.raw"


def video(name, **arguments):
    return lambda folder: write_video(folder / name, COUNT, **arguments)


SEEKABLE = {
    "mp4": video("a.mp4", options=B_FRAMES),
    "open GOP": video("a.mkv", options={**B_FRAMES, "x264-params": "b-adapt=0:scenecut=0:open-gop=1"}),
    "transport stream": video("a.ts", options=B_FRAMES),
    "program stream": video("a.mpg", codec="mpeg2video", options={"g": "12", "bf": "2"}),
    "H.264 in AVI": video("a.avi", options=B_FRAMES),
    "MPEG-4 in AVI": video("a.avi", codec="mpeg4", options={"g": "12", "bf": "2"}),
    "bare H.264": video("a.h264", options=B_FRAMES),
    "Y4M": video("a.y4m", codec="wrapped_avframe"),
    "DICOM": lambda folder: write_dicom(folder / "a", GREY, syntax=uid.RLELossless),
    "DICOM series": dicom_series,
    "TIFF": tiff,
    "pictures": pictures,
    "raw": raw,
    "demo": lambda _: "demo",
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return {name: make(tmp_path_factory.mktemp("source")) for name, make in SEEKABLE.items()}


def opened(made, name):
    options = {"raw": SourceOptions((64, 48), raw_type="uint8"), "demo": SourceOptions((64, 48), COUNT / 20)}
    return open_source(made[name], options.get(name))


@pytest.fixture(params=[*SEEKABLE, "pipe", "camera"])
def source(request, made, monkeypatch):
    if request.param == "camera":
        FakeCamera().plug_in(monkeypatch)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(made["Y4M"].read_bytes())))
    spec = {"pipe": "-", "camera": "camera:0"}.get(request.param)
    with open_source(spec) if spec else opened(made, request.param) as source:
        yield source


def test_frames_match_the_info_and_stay_unchanged(source):
    kept = [(frame, [plane.copy() for plane in frame.planes]) for frame in islice(source.frames(), COUNT)]
    frames = [frame for frame, _ in kept]
    assert len(frames) == COUNT
    assert all(a.index < b.index and a.timestamp_s < b.timestamp_s for a, b in pairwise(frames))
    assert {frame.size for frame in frames} == {(source.info.width, source.info.height)} == {(64, 48)}
    assert to_display(frames[0]).shape[:2] == (48, 64)
    assert all(np.array_equal(a, b) for frame, copies in kept for a, b in zip(frame.planes, copies, strict=True))
    if not source.info.live:
        assert [frame.index for frame in frames] == list(range(COUNT))
        assert [frame.timestamp_s for frame in frames] == pytest.approx(np.arange(COUNT) / float(source.info.rate_fps))


def test_closing_twice_is_harmless(source):
    source.close()


@pytest.mark.parametrize("name", SEEKABLE)
def test_a_seek_gives_the_very_frame_that_reading_in_order_gives(made, name):
    with opened(made, name) as source:
        in_order = list(source.frames())
        assert source.info.frame_count == len(in_order) == COUNT
        assert source.info.duration_s == pytest.approx(COUNT / source.info.rate_fps)
        for start in (59, 0, 12, 11, 13, 35, 24, 23, 1, 47):
            found, wanted = list(islice(source.frames(start), 2)), in_order[start : start + 2]
            assert [(f.index, f.timestamp_s) for f in found] == [(f.index, f.timestamp_s) for f in wanted]
            assert same_pixels(found, wanted)
        assert not list(source.frames(COUNT))


@pytest.mark.parametrize("name", ["a b.MP4", "é ü 影.mp4", "100%d.mp4", "take:1.mp4", "http:x.mp4", "-.mkv"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    if ":" in name and sys.platform == "win32":
        pytest.skip("Windows has no such names")
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "plain.mp4", 3).rename(name)
    assert len(read(name)) == 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "No such file|cannot find|File not found"),
        ("empty.mp4", b"", "it is empty"),
        ("notes.txt", b"Some words.\n" * 400, "no video, picture"),
        ("junk.mp4", bytes(range(256)) * 9, "no video, picture"),
        ("junk.png", bytes(range(256)) * 9, "no video, picture"),
        ("frames.raw", bytes(99), "need --size"),
        ("huge.y4m", b"YUV4MPEG2 W20000 H2 F25:1 Cmono\nFRAME\n", "16,384"),
        ("vast.y4m", b"YUV4MPEG2 W900000 H900000 F25:1\nFRAME\n", "16,384"),
        ("big.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + b"\0\0@\0" * 2 + bytes(9), "more pixels than FFmpeg decodes"),
        ("vast.pgm", b"P5 900000 900000 255\n123", "16,384"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_input_is_refused_in_one_line_that_names_it(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SourceError, match=f"^cannot read .*{name}: .*({cause}).*$"):
        read(tmp_path / name)
