"""Each codec that can be asked for, and an editor's files that stay an editor's."""

from fractions import Fraction

import av
import numpy as np
import pytest

from arf_core.errors import SettingsError, SinkError
from arf_core.sinks import SinkOptions
from arf_core.sinks.timecode import advanced
from arf_core.sources import open_source
from made_media import beeps_s, copy, decode, numbered, picture, read, save, write_video

SIZE = (256, 128)


def described(path):
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        name = stream.codec_context.codec.canonical_name
        return name, stream.profile, stream.metadata.get("timecode") or container.metadata.get("timecode")


def master(path, codec, profile, pixel_format):
    def prepare(_, stream):
        stream.metadata["timecode"] = "10:00:00:20"

    pictures = [picture(numbered(index, SIZE), pixel_format) for index in range(10)]
    return write_video(path, pictures, codec=codec, options={"profile": profile}, sounds=["pcm_s16le"], prepare=prepare)


@pytest.mark.parametrize(
    ("codec", "suffix", "name"),
    [
        ("h264", "mp4", "h264"),
        ("hevc", "mp4", "hevc"),
        ("av1", "mp4", "av1"),
        ("prores", "mov", "prores"),
        ("dnxhr", "mov", "dnxhd"),
        ("ffv1", "mkv", "ffv1"),
    ],
)
def test_each_codec_holds_every_frame_in_its_colours(tmp_path, capfd, codec, suffix, name):
    frames = [numbered(index, SIZE) for index in range(5)]
    path = save(frames, tmp_path / f"out.{suffix}", codec=codec).path
    assert described(path)[0] == name
    decoded = decode(path)
    assert [each.time for each in decoded] == pytest.approx(np.arange(5) / 25)
    for ours, theirs in zip(frames, decoded, strict=True):
        assert np.abs(ours.astype(int) - theirs.to_ndarray(format="rgb24")).mean() < 3
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("codec", "suffix"), [("h264", "mp4"), ("prores", "mov"), ("dnxhr", "mov")])
def test_a_higher_quality_makes_a_larger_file(tmp_path, codec, suffix):
    frames = list(np.random.default_rng(0).integers(100, 140, (2, 128, 256, 3), np.uint8))
    low, high = (save(frames, tmp_path / f"{q}.{suffix}", codec=codec, quality=q).path.stat().st_size for q in (20, 85))
    assert high > 1.5 * low


@pytest.mark.parametrize(
    ("codec", "profile", "pixel_format"),
    [
        ("prores_ks", "hq", "yuv422p10le"),
        ("prores_ks", "lt", "yuv422p10le"),
        ("prores_ks", "4444", "yuv444p10le"),
        ("dnxhd", "dnxhr_sq", "yuv422p"),
        ("dnxhd", "dnxhr_hqx", "yuv422p10le"),
    ],
)
def test_an_editors_codec_comes_out_as_it_went_in_with_sound_and_timecode(tmp_path, codec, profile, pixel_format):
    source = master(tmp_path / "in.mov", codec, profile, pixel_format)
    out = copy(source, tmp_path / "out.mov").path
    assert described(out) == described(source) and described(out)[2] == "10:00:00:20"
    assert beeps_s(out) == pytest.approx([0.2], abs=0.005)
    before, after = (frames[3].planes[0] / (frames[3].peak + 1) for frames in (read(source), read(out)))
    assert np.abs(before - after).mean() < 0.004


def test_for_players_a_master_becomes_plain_h264(tmp_path):
    source = master(tmp_path / "in.mov", "prores_ks", "hq", "yuv422p10le")
    out = copy(source, tmp_path / "out.mp4", codec="h264", for_players=True).path
    assert decode(out)[0].format.name == "yuv420p"


def test_a_range_starts_at_its_own_timecode(tmp_path):
    with open_source(master(tmp_path / "in.mov", "prores_ks", "hq", "yuv422p10le")) as source:
        out = save(source.frames(7), tmp_path / "out.mov", source.info).path
    assert described(out)[2] == "10:00:01:02"


@pytest.mark.parametrize(
    ("start", "frames", "end"),
    [
        ("00:00:59;29", 1, "00:01:00;02"),
        ("00:09:59;29", 1, "00:10:00;00"),
        ("00:00:00;00", 107_892, "01:00:00;00"),
        ("23:59:59:29", 2, "00:00:00:01"),
        ("soon", 1, None),
    ],
)
def test_timecode_drops_the_numbers_that_it_should(start, frames, end):
    assert advanced(start, frames, Fraction(30_000, 1001)) == end


def test_prores_takes_odd_sizes(tmp_path):
    (frame,) = decode(save([numbered(0, (65, 49))], tmp_path / "out.mov", codec="prores").path)
    assert (frame.width, frame.height) == (65, 49)


def test_full_range_grey_reaches_an_editor_in_video_range(tmp_path):
    grey = np.repeat(np.array([0, 255], np.uint8), 128)[None].repeat(128, axis=0)
    (frame,) = read(save([grey], tmp_path / "out.mov", codec="prores").path)
    assert frame.planes[0][64, [20, 230]].tolist() == pytest.approx([64, 940], abs=3)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("out.mp4", {"codec": "prores"}, "ProRes goes into .mov or .mkv"),
        ("out.tif", {"codec": "h264"}, "H.264 goes into"),
        ("out.tif", {"quality": 50}, "have a quality"),
        ("out.mov", {"codec": "dnxhr"}, "at least 256x120"),
    ],
)
def test_what_a_codec_cannot_do_is_refused_and_leaves_nothing(tmp_path, name, options, words):
    with pytest.raises(SinkError, match=words):
        save([numbered(0)], tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options",
    [{"quality": 0}, {"codec": "vp9"}, {"codec": "prores", "lossless": True}, {"codec": "ffv1", "quality": 9}],
)
def test_options_that_make_no_sense_are_refused(options):
    with pytest.raises(SettingsError):
        SinkOptions(**options)


@pytest.mark.parametrize("side", [4, 8])
def test_a_frame_that_would_crash_the_av1_encoder_is_refused(tmp_path, side):
    with pytest.raises(SinkError, match="no frame of 8x8 pixels or less; use h264"):
        save(np.zeros((2, side, side), np.uint8), tmp_path / "out.mp4", codec="av1")
    assert not list(tmp_path.iterdir())
