"""TIFF stacks, pictures, folders of frames and raw frames, in and out."""

from fractions import Fraction

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile

from arf_core.errors import SinkError, SourceError
from arf_core.formats.container import open_container
from arf_core.formats.display import to_display
from arf_core.frame import Appearance, Colour, Frame
from arf_core.sources import SourceOptions, open_source
from made_media import copy, numbered, random_pixels, read, save

STACK = random_pixels((6, 20, 24), 3000)


def values(spec, options=None):
    return np.stack([frame.planes[0] for frame in read(spec, options)])


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "lzw"}, {"tile": (16, 16)}, {"byteorder": ">"}, {"bigtiff": True}, {"imagej": True}],
    ids=str,
)
@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.float32])
def test_a_stack_keeps_its_values_and_type(tmp_path, options, dtype):
    stack = STACK.astype(dtype) - (0 if dtype == np.uint16 else 1500)
    tifffile.imwrite(tmp_path / "in.TIF", stack, **options)
    out = tifffile.imread(copy(tmp_path / "in.TIF", tmp_path / "out.tif").path)
    assert np.array_equal(out, stack)
    assert out.dtype == dtype
    assert np.ptp(to_display(read(tmp_path / "in.TIF")[0])) > 250  # dim data is not shown as black


def test_an_imagej_stack_keeps_its_channels_rate_and_scale(tmp_path):
    stack, axes = STACK.reshape(3, 2, 20, 24), {"axes": "TCYX", "finterval": 0.5, "unit": "um"}
    tifffile.imwrite(tmp_path / "in.tif", stack, imagej=True, truncate=True, resolution=(4, 4), metadata=axes)
    assert [(frame.channel, frame.timestamp_s) for frame in read(tmp_path / "in.tif")[1:3]] == [(1, 0.25), (0, 0.5)]
    with tifffile.TiffFile(copy(tmp_path / "in.tif", tmp_path / "out.tif").path) as out:
        assert np.array_equal(out.asarray(), stack)
        assert (out.series[0].axes, out.pages.first.resolution) == ("TCYX", (4, 4))
        assert (out.imagej_metadata["finterval"], out.imagej_metadata["unit"]) == (0.5, "um")
        assert out.pages.first.software.startswith("arf-denoise model=")


def test_planar_palette_and_white_is_zero_pages_show_their_true_colours(tmp_path):
    rgb, palette = numbered(0), random_pixels((3, 256)).astype(np.uint16) * 257
    for name, stored, wanted, options in (
        ("a.tif", np.moveaxis(rgb, 2, 0), rgb, {"photometric": "rgb", "planarconfig": "separate"}),
        ("b.tif", rgb[..., 0], (palette.T >> 8)[rgb[..., 0]], {"colormap": palette}),
        ("c.tif", rgb[..., 0], 255 - rgb[..., 0], {"photometric": "miniswhite"}),
        ("d.tif", rgb, np.rot90(rgb, -1), {"extratags": [("Orientation", "H", 1, 6, True)]}),
    ):
        tifffile.imwrite(path := tmp_path / name, stored, **options)
        for each in (path, copy(path, tmp_path / f"out-{name}").path, copy(path, path.with_suffix(".png")).path):
            assert np.array_equal(to_display(read(each)[0]), wanted), each.name


@pytest.mark.parametrize("options", [{"compression": "zlib"}, {"imagej": True}], ids=str)
def test_a_cut_off_stack_gives_its_good_frames(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "in.tif", STACK, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5])
    good = []
    with open_source(path) as source, pytest.raises(SourceError, match=r"cut off|breaks off"):
        good.extend(frame.planes[0] for frame in source.frames())
    assert len(good) >= 3
    assert np.array_equal(good, STACK[: len(good)])


def test_a_tiff_that_claims_an_absurd_size_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", STACK[0])
    with tifffile.TiffFile(tmp_path / "in.tif", mode="r+") as file:
        file.pages.first.tags["ImageWidth"].overwrite(2_000_000_000)
    with pytest.raises(SourceError, match="16,384"):
        open_source(tmp_path / "in.tif")


def test_a_folder_is_read_in_natural_order_and_skips_what_is_no_frame(tmp_path):
    for number, pixels in zip((1, 2, 9, 10, 11, 100), STACK, strict=True):
        (tmp_path / f"Take %d {number}.PNG").write_bytes(imagecodecs.png_encode(pixels))
    for other in ("._Take 0.png", "notes.txt"):
        (tmp_path / other).write_text("no picture")
    frames = read(tmp_path, SourceOptions(rate_fps=10))
    assert np.array_equal([frame.planes[0] for frame in frames], STACK)
    assert frames[3].timestamp_s == 0.3
    assert len({frame.appearance.window for frame in frames}) == 1


def test_a_damaged_picture_in_a_folder_costs_only_itself(tmp_path):
    for number in range(3):
        (tmp_path / f"{number}.png").write_bytes(b"junk" if number == 1 else imagecodecs.png_encode(STACK[number]))
    good = []
    with open_source(tmp_path) as source, pytest.raises(SourceError, match="frame 2 of"):
        good.extend(frame.index for frame in source.frames())
    assert good == [0, 2]


def test_a_phone_picture_is_turned_upright_and_its_appended_preview_ignored(tmp_path):
    exif = b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0"
    jpeg = imagecodecs.jpeg8_encode(numbered(0), 98)
    (tmp_path / "in.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:] + jpeg)
    out = imagecodecs.png_decode(copy(tmp_path / "in.jpg", tmp_path / "out.png").path.read_bytes())
    assert np.abs(out - np.rot90(numbered(0), -1).astype(int)).mean() < 1.5


def test_a_palette_picture_is_read_as_its_colours(tmp_path):
    rgb = np.repeat(np.array([[[255, 0, 0], [0, 0, 255]]], np.uint8), 4, axis=0)
    header = b"BM" + np.array([78, 0, 62, 40, 2, 4, 0x80001, 0, 16, 0, 0, 2, 0], "<u4").tobytes()
    (tmp_path / "in.bmp").write_bytes(header + b"\0\0\xff\0\xff\0\0\0" + b"\0\1\0\0" * 4)
    assert np.array_equal(values(tmp_path / "in.bmp")[0], rgb)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_pictures_keep_their_profile_pixel_shape_and_settings(tmp_path, suffix):
    look = Appearance(Colour(icc_profile=b"a profile" * 20), pixel_aspect=Fraction(4, 3))
    saved = save([Frame((numbered(0),), 255, 0, 0, appearance=look)], tmp_path / f"out.{suffix}")
    found = read(saved.path)[0].appearance
    assert (found.colour.icc_profile, found.pixel_aspect) == (look.colour.icc_profile, look.pixel_aspect)
    assert b"arf-denoise model=adaptive" in saved.path.read_bytes()


def test_twelve_bits_fill_a_png_and_can_be_had_back(tmp_path):
    saved = save([Frame((STACK[0],), 4095, 0, 0)], tmp_path / "out.png")
    assert np.array_equal(cv2.imread(str(saved.path), cv2.IMREAD_UNCHANGED) >> 4, STACK[0])


def test_numbered_pngs_replace_only_their_own_kind(tmp_path):
    folder = save(STACK, tmp_path / "out.png").path
    (folder / "mine.png").write_text("mine")
    with pytest.raises(SinkError, match="--overwrite"):
        save(STACK[:2], tmp_path / "out.png")
    save(STACK[:2], tmp_path / "out.png", overwrite=True)
    assert sorted(path.name for path in folder.iterdir()) == ["mine.png", "out_000001.png", "out_000002.png"]
    (folder / "mine.png").unlink()
    with pytest.raises(SinkError, match="holds the source"):
        copy(folder, tmp_path / "out.png", overwrite=True)


@pytest.mark.parametrize(("name", "stored"), [("uint16", "<u2"), ("uint16be", ">u2"), ("float32", "<f4")])
def test_raw_frames_of_a_stated_size_and_type(tmp_path, name, stored):
    STACK.astype(stored).tofile(tmp_path / "in.bin")
    assert np.array_equal(values(tmp_path / "in.bin", SourceOptions((24, 20), raw_type=name)), STACK)
    with pytest.raises(SourceError, match="another size or type"):
        values(tmp_path / "in.bin", SourceOptions((23, 20), raw_type=name))


def test_a_picture_is_known_by_its_content(tmp_path):
    (tmp_path / "in.jpg").write_bytes(imagecodecs.png_encode(STACK[0]))
    assert np.array_equal(values(tmp_path / "in.jpg"), STACK[:1])


def test_a_png_is_not_decoded_by_opening_it_and_an_animated_one_keeps_its_times(tmp_path):
    (path := tmp_path / "in.png").write_bytes(imagecodecs.png_encode(random_pixels((8, 8))))
    with open_container(path) as container:
        assert container.streams.video[0].codec_context.format is None
    path.write_bytes(imagecodecs.apng_encode(run := random_pixels((3, 8, 8, 3)), delay=200))
    frames = read(path)
    assert np.array_equal([frame.planes[0] for frame in frames], run)
    assert [frame.timestamp_s for frame in frames] == pytest.approx([0, 0.2, 0.4])
    with open_source(path) as source:
        assert source.info.rate_fps == 5
