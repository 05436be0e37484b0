"""Partial names, overwriting, a full disk, a killed process, and long files."""

import gc
import shutil
import sys
import tracemalloc
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pydicom
import pytest
import tifffile

from arf_core.errors import SinkError
from arf_core.frame import Frame
from arf_core.settings import Settings
from arf_core.sinks import SUFFIXES, SinkOptions, encoding, open_sink, tiff
from arf_core.sources import SourceInfo, open_source
from made_media import copy, decode, random_pixels, read, save, subtitles, write_dicom, write_video

INFO = SourceInfo("made", "demo", 64, 48, Fraction(25), 200, 8)
NOISE = [Frame((random_pixels((48, 64), seed=index),), 255, index, index / 25) for index in range(200)]
needs_a_size_limit = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot limit a file's size")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@contextmanager
def disk_full_at(size_bytes):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        # Python 3.13.0 complains when it collects the buffer that tifffile could not write.
        hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
        gc.collect()
        sys.unraisablehook = hook


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_final_name_appears_only_when_the_file_is_whole(tmp_path, suffix):
    sinks = [open_sink(tmp_path / f"out{suffix}", INFO, Settings()) for _ in range(3)]
    for sink in sinks[:2]:
        sink.write(NOISE[0])
    assert all("partial" in name for name in names(tmp_path))
    kept, saved, nothing = sinks[0].abandon(), sinks[1].finish(), sinks[2].abandon()
    assert (saved.path.name, nothing) == (f"out{suffix}", None)
    assert names(tmp_path) == sorted((kept.path.name, saved.path.name))
    assert len(read(kept.path)) == kept.frame_count == 1


def test_nothing_is_overwritten_unasked_and_the_source_never(tmp_path):
    source = write_video(tmp_path / "in.mp4", 2)
    (tmp_path / "link.mp4").hardlink_to(source)
    (tmp_path / "out.mp4").write_text("earlier")
    with pytest.raises(SinkError, match="exists already"):
        copy(source, tmp_path / "out.mp4")
    for same in (source, tmp_path / "link.mp4"):
        with pytest.raises(SinkError, match="it is the source"):
            copy(source, same, overwrite=True)
    assert (tmp_path / "out.mp4").read_text() == "earlier"
    assert len(decode(copy(source, tmp_path / "out.mp4", overwrite=True).path)) == 2


def test_a_file_that_appears_meanwhile_is_spared(tmp_path):
    sink = open_sink(tmp_path / "out.mkv", INFO, Settings())
    sink.write(NOISE[0])
    (tmp_path / "out.mkv").write_text("someone else's")
    with pytest.raises(SinkError, match="exists already"):
        sink.finish()
    assert len(decode(sink.abandon().path)) == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("file/out.mp4", "Not a directory|No such"),
        ("gone/out.dcm", "No such|cannot find|File not found"),  # as POSIX, Windows and Wine word it
        ("a.avi", ".mp4 .mov"),
    ],
)
def test_an_unwritable_target_is_refused_at_once(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(SinkError, match=cause):
        open_sink(tmp_path / name, INFO, Settings())


def test_an_encoder_that_will_not_open_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setitem(encoding._X264, "preset", "unheard-of")
    with pytest.raises(SinkError, match="libx264"):
        save(NOISE[:2], tmp_path / "out.mp4")
    assert names(tmp_path) == []


@needs_a_size_limit
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".dcm", ".tif", ".y4m"])
def test_a_full_disk_keeps_what_fits_and_says_how_much(tmp_path, suffix):
    sink = open_sink(tmp_path / f"out{suffix}", INFO, Settings())
    with disk_full_at(200_000):
        with pytest.raises(SinkError, match="too large"):
            for frame in NOISE:
                sink.write(frame)
        kept = sink.abandon()
    with open_source(kept.path) as source:
        readable = sum(1 for _ in zip(range(kept.frame_count), source.frames(), strict=False))
    assert 40 < readable == kept.frame_count < 200
    assert kept.path.name == f"out.partial{suffix}"


@needs_a_size_limit
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".dcm", ".tif"])
def test_a_disk_that_fills_while_the_file_is_closed_costs_only_its_end(tmp_path, suffix):
    sink = open_sink(tmp_path / f"out{suffix}", INFO, Settings())
    for frame in NOISE[:60]:  # at uneven times, which a DICOM's header can list only at the end
        sink.write(replace(frame, timestamp_s=frame.timestamp_s + frame.index % 2 / 1000))
    with disk_full_at(sink.size_bytes + 100), pytest.raises(SinkError, match="too large"):
        sink.finish()
    assert sink.abandon().frame_count >= 35
    assert names(tmp_path) == [f"out.partial{suffix}"]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_what_is_on_disk_at_any_moment_plays_up_to_the_last_second(tmp_path, suffix):
    def with_sparse_tracks(container, stream):
        container.set_chapters([{"id": 1, "start": 0, "end": 4, "time_base": Fraction(1), "metadata": {"title": "A"}}])
        stream.metadata["timecode"] = "01:00:00:00"
        return subtitles(container, [(3900, 4000, "The end")])

    path = write_video(tmp_path / "in.mkv", 100, sounds=["aac"], prepare=with_sparse_tracks)
    with open_source(path) as source:
        sink = open_sink(tmp_path / f"out{suffix}", source.info, Settings(), SinkOptions(whole=True))
        for frame in source.frames():
            sink.write(frame)
            if frame.index > 40 and frame.index % 7 == 0:
                as_if_killed = shutil.copy(tmp_path / f"out.partial{suffix}", tmp_path / f"killed{suffix}")
                assert len(decode(as_if_killed)) >= frame.index - 25
        sink.finish()


@pytest.mark.parametrize("suffix", [".mp4", ".dcm", ".tif"])
def test_a_long_file_is_never_held_in_memory(tmp_path, suffix):
    big = replace(NOISE[0], planes=(random_pixels((8, 8)).repeat(32, 0).repeat(32, 1),))
    save([big], tmp_path / f"warm{suffix}")
    source = save((replace(big, index=i, timestamp_s=i / 25) for i in range(300)), tmp_path / f"in{suffix}").path
    tracemalloc.start()
    with open_source(source) as opened:
        sink = open_sink(tmp_path / f"out{suffix}", opened.info, Settings())
        for frame in opened.frames():
            sink.write(frame)
    most_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sink.finish().frame_count == 300
    assert most_bytes < 60 * big.planes[0].nbytes


@pytest.mark.parametrize("kind", ["plain", "dicom", "ome"])
@pytest.mark.parametrize("suffix", [".dcm", ".tif"])
def test_a_killed_stack_or_run_holds_every_frame_so_far(tmp_path, kind, suffix):
    run, path = random_pixels((8, 5, 7)), tmp_path / "in"
    if kind == "dicom":
        write_dicom(path, run, FrameTimeVector=[0, 1, 2, 3, 4, 5, 6, 7])
    else:
        tifffile.imwrite(path, run, ome=kind == "ome", metadata={"axes": "TYX"})
    with open_source(path) as source:
        sink = open_sink(tmp_path / f"out{suffix}", source.info, Settings())
        for frame in source.frames():
            sink.write(frame)
            as_if_killed = shutil.copy(tmp_path / f"out.partial{suffix}", tmp_path / f"killed{suffix}")
            kept = tifffile.imread(as_if_killed) if suffix == ".tif" else pydicom.dcmread(as_if_killed).pixel_array
            assert np.array_equal(kept, run[: frame.index + 1].squeeze())
            assert len(read(as_if_killed)) == frame.index + 1
        sink.finish()


def test_a_recording_of_unknown_length_is_a_classic_tiff_even_beyond_its_limit(tmp_path, monkeypatch):
    for name, limit in (("small.tif", 2**32), ("large.tif", 9999)):
        monkeypatch.setattr(tiff, "_CLASSIC_BYTES", limit)
        with tifffile.TiffFile(save(NOISE[:9], tmp_path / name, replace(INFO, frame_count=None)).path) as out:
            assert (out.is_bigtiff, out.is_imagej, out.asarray().shape) == (False, True, (9, 48, 64))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_output_is_no_more_readable_than_its_source(tmp_path, suffix):
    (source := write_dicom(tmp_path / "in", random_pixels((3, 16, 16)), FrameTimeVector=[0, 9, 99])).chmod(0o600)
    with open_source(source) as opened:
        save(list(opened.frames())[1:], tmp_path / f"out{suffix}", opened.info)
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}
