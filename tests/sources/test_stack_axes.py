"""A TIFF's axes, scale and times come from its own dialect, and reach the output."""

import struct

import numpy as np
import pytest
import tifffile

from arf_core.errors import SinkError, SourceError
from arf_core.formats.axes import Axes
from arf_core.sources import SourceOptions, open_source
from made_media import copy, decode, random_pixels, read, save

GREY = {"photometric": "minisblack"}
STACK = random_pixels((5, 3, 2, 20, 24), 3000)
TC, RUN = STACK[:, 0], STACK[:, 0, 0]


def written(path):
    with tifffile.TiffFile(path) as file:
        return file.series[0].kind, file.series[0].axes, file.asarray()


def info(path, options=None):
    with open_source(path, options) as source:
        return source.info


@pytest.mark.parametrize(
    ("kind", "axes"),
    [("imagej", "TZC"), ("ome", "TZC"), ("ome", "CZT"), ("ome", "ZTC"), ("shaped", "PTC"), ("ome", "THC")],
)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_each_plane_of_a_time_point_has_its_own_history_and_the_axes_stay(tmp_path, kind, axes, compression):
    options = {} if kind == "shaped" else {kind: True}
    tifffile.imwrite(
        path := tmp_path / "in.tif", STACK, metadata={"axes": axes + "YX"}, compression=compression, **options, **GREY
    )
    frames = read(path)
    channels = np.moveaxis(np.reshape([frame.channel for frame in frames], STACK.shape[:3]), axes.index("T"), 0)
    assert (channels == channels[0]).all() and len(np.unique(channels)) == channels[0].size
    assert sum(frame.ends_history for frame in frames) == channels[0].size
    assert np.all(np.diff([frame.timestamp_s for frame in frames]) > 0)
    found = written(copy(path, tmp_path / "out.tif").path)
    assert found[:2] == (kind, axes + "YX") and np.array_equal(found[2], STACK)


def test_slices_are_time_only_with_an_interval_or_when_the_user_says_so(tmp_path):
    tifffile.imwrite(volume := tmp_path / "z.tif", RUN, imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(plain := tmp_path / "t.tif", RUN, imagej=True, metadata={"axes": "ZYX", "finterval": 2})
    assert all(frame.ends_history for frame in read(volume))
    assert "--axes T" in copy(volume, tmp_path / "out.tif").notes[0]
    assert not any(frame.ends_history for frame in read(plain) + read(volume, SourceOptions(axes="T")))
    with pytest.raises(SourceError, match="--axes needs 1"):
        read(volume, SourceOptions(axes="TC"))


def test_ome_positions_and_all_that_was_said_about_them_are_kept(tmp_path):
    scale = {"axes": "TCYX", "PhysicalSizeX": 0.25, "PhysicalSizeXUnit": "µm", "Channel": {"Name": ["GFP", "Δ"]}}
    with tifffile.TiffWriter(path := tmp_path / "in.ome.tif") as writer:
        for well in range(3):
            writer.write(STACK[:, well], metadata=scale | {"Name": f"well {well}"}, **GREY)
    assert info(path).axes == Axes("RTC", (3, 5, 2))
    with tifffile.TiffFile(copy(path, tmp_path / "out.tif").path) as out:
        assert [series.name for series in out.series] == ["well 0", "well 1", "well 2"]
        assert all(np.array_equal(out.asarray(series=well), STACK[:, well]) for well in range(3))
    saved = save(read(path)[2:8], tmp_path / "part.tif", info(path))
    with tifffile.TiffFile(saved.path) as out:
        pixels = tifffile.xml2dict(out.ome_metadata)["OME"]["Image"]["Pixels"]
        assert np.array_equal(out.asarray(), TC[1:4])
    assert (pixels["PhysicalSizeX"], pixels["Channel"][1]["Name"], "OME" in saved.notes[0]) == (0.25, "Δ", True)


@pytest.mark.parametrize("master", [None, "Ch1_4.ome.tif", "all.companion.ome"])
def test_one_ome_recording_in_many_files_opens_by_its_folder_or_any_file(tmp_path, master):
    names = {(t, c): f"Ch{c}_{t}.ome.tif" for c in range(2) for t in range(5)}
    planes = "".join(
        f'<TiffData FirstC="{c}" FirstT="{t}" IFD="0"><UUID FileName="{name}">urn:{name}</UUID></TiffData>'
        for (t, c), name in names.items()
    )
    sizes = 'DimensionOrder="XYCZT" Type="uint16" SizeX="24" SizeY="20" SizeC="2" SizeZ="1" SizeT="5"'
    (folder := tmp_path / "in").mkdir()
    for key, name in names.items():
        xml = f'<?xml version="1.0"?><OME UUID="urn:{name}"><Image><Pixels {sizes}>{planes}</Pixels></Image></OME>'
        if master and name != master:
            if master.endswith(".ome"):
                (folder / master).write_text(xml.replace(f'UUID="urn:{name}"', 'UUID="urn:all"'))
            xml = f'<?xml version="1.0"?><OME UUID="urn:{name}"><BinaryOnly MetadataFile="{master}"/></OME>'
        tifffile.imwrite(folder / name, TC[key], description=xml, metadata=None)
    for source in (folder, folder / names[3, 1]):
        found = written(copy(source, tmp_path / "out.tif", overwrite=True).path)
        assert found[:2] == ("ome", "TCYX") and np.array_equal(found[2], TC)
    with pytest.raises(SinkError, match="it is the source"):
        copy(folder / names[0, 0], folder / names[4, 1], overwrite=True)
    (folder / names[2, 1]).unlink()
    with pytest.raises(SourceError, match=r"frame 6 .*missing"):
        read(folder)


@pytest.mark.parametrize(("axes", "parts", "wanted"), [("TCYX", (TC[:3], TC[3:]), TC), ("ZCYX", STACK, STACK)])
def test_a_folder_of_stacks_is_one_recording(tmp_path, axes, parts, wanted):
    (folder := tmp_path / "in").mkdir()
    for number, part in enumerate(parts):
        tifffile.imwrite(folder / f"part{9 + number}.tif", part, imagej=True, metadata={"axes": axes})
    _, found, values = written(copy(folder, tmp_path / "out.tif").path)
    assert found == "T" + axes.removeprefix("T") and np.array_equal(values, wanted)


@pytest.mark.parametrize("planar", ["separate", "contig"])
@pytest.mark.parametrize("channels", [2, 4, 5])
def test_samples_that_are_no_colours_are_channels(tmp_path, planar, channels):
    stack = random_pixels((6, channels, 20, 24), 3000)
    stored = stack if planar == "separate" else np.moveaxis(stack, 1, 3)
    tifffile.imwrite(
        path := tmp_path / "in.tif", stored, planarconfig=planar, extrasamples=[0] * (channels - 1), **GREY
    )
    assert [frame.channel for frame in read(path)] == [*range(channels)] * 6
    assert np.array_equal(written(copy(path, tmp_path / "out.tif").path)[2], stack)


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("marked", [0, 1])
def test_a_thumbnail_is_never_taken_for_the_picture(tmp_path, metadata, marked):
    with tifffile.TiffWriter(path := tmp_path / "in.tif") as writer:
        writer.write(RUN[0, :7, :7], subfiletype=marked, metadata=metadata)
        for frame in RUN:
            writer.write(frame, metadata=metadata)
    assert np.array_equal([frame.planes[0] for frame in read(path)], RUN)


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("previews_at", [(0,), (12,), range(12)])
def test_a_long_stack_with_previews_is_not_left_to_tifffiles_quadratic_search(
    tmp_path, monkeypatch, metadata, previews_at
):
    searched = []
    monkeypatch.setattr(tifffile.TiffFile, "_series_generic", searched.append)
    run = random_pixels((12, 16, 16))
    with tifffile.TiffWriter(path := tmp_path / "in.tif") as writer:
        for index in range(13):
            if index in previews_at:
                writer.write(run[0, :4, :4], subfiletype=1, metadata=metadata)
            for frame in run[index : index + 1]:
                writer.write(frame, metadata=metadata)
    assert np.array_equal([frame.planes[0] for frame in read(path)], run)
    assert not searched


@pytest.mark.parametrize(("name", "cause"), [("a.tif", "camera raw"), ("a.CR3", "camera raw"), ("a.czi", "Zeiss CZI")])
def test_a_format_that_is_not_supported_is_refused_as_that(tmp_path, name, cause):
    tifffile.imwrite(tmp_path / name, RUN[0], extratags=[("DNGVersion", "B", 4, (1, 4, 0, 0), True)])
    with pytest.raises(SourceError, match=f"{cause} is not supported"):
        read(tmp_path / name)


def test_a_part_that_describes_the_whole_recording_gives_its_own_pages(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "in.tif") as writer:
        for frame in RUN:
            writer.write(frame, description="ImageJ=1.52\nimages=9\nframes=9\n", metadata=None)
    good = []
    with open_source(path) as source, pytest.raises(SourceError, match="cut off"):
        good.extend(frame.planes[0] for frame in source.frames())
    assert np.array_equal(good, RUN)


def test_an_stk_has_all_its_planes_and_their_times(tmp_path):
    stamps = b"".join(struct.pack("<6I", 0, 1, *(2458000, time_ms) * 2) for time_ms in (50, 150, 250, 350, 950))
    stamps_at, end = 8 + RUN.nbytes, 8 + RUN.nbytes + len(stamps)
    simple = {256: 24, 257: 20, 258: 16, 259: 1, 262: 1, 273: 8, 278: 20, 279: RUN[0].nbytes}
    tags = [*((code, 4, 1, value) for code, value in simple.items()), (33628, 4, 2, end), (33629, 5, 5, stamps_at)]
    page = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags) + bytes(4)
    data = RUN.tobytes() + stamps + struct.pack("<4I", 0, 0, 1, 0)
    (path := tmp_path / "in.stk").write_bytes(b"II*\0" + struct.pack("<I", 8 + len(data)) + data + page)
    assert np.array_equal([frame.planes[0] for frame in read(path)], RUN)
    assert [frame.timestamp_s for frame in read(path)] == pytest.approx([0, 0.1, 0.2, 0.3, 0.9])


@pytest.mark.parametrize(
    ("kind", "timing", "times_s"),
    [
        ("imagej", {"finterval": 50, "tunit": "ms"}, [0, 0.05, 0.1]),
        ("imagej", {"finterval": 2, "tunit": "min", "fps": 7}, [0, 120, 240]),
        ("ome", {"TimeIncrement": 20, "TimeIncrementUnit": "ms"}, [0, 0.02, 0.04]),
        ("ome", {"Plane": {"DeltaT": [5, 5, 15, 15, 65, 65], "DeltaTUnit": ["ms"] * 6}}, [0, 0.01, 0.06]),
    ],
)
def test_a_video_of_a_hyperstack_is_one_channel_at_its_true_times(tmp_path, kind, timing, times_s):
    stack = np.broadcast_to(np.array([40, 200], np.uint8)[:, None, None], (3, 2, 32, 32))
    tifffile.imwrite(path := tmp_path / "in.tif", stack, metadata={"axes": "TCYX", **timing}, **{kind: True})
    saved = copy(path, tmp_path / "out.mp4")
    assert [frame.time for frame in decode(saved.path)] == pytest.approx(times_s)
    assert [round(frame.planes[0].mean()) for frame in read(saved.path)] == [40] * 3
    assert "first of 2 along C" in saved.notes[0]


def test_no_interval_is_invented(tmp_path):
    tifffile.imwrite(path := tmp_path / "in.tif", RUN)
    for rate_fps, interval_s in ((None, None), (8, 0.125)):
        options = SourceOptions(rate_fps=rate_fps)
        with tifffile.TiffFile(
            save(read(path, options), tmp_path / f"{rate_fps}.tif", info(path, options)).path
        ) as out:
            assert out.imagej_metadata.get("finterval") == interval_s


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_imagejs_calibration_colours_and_notes_are_kept(tmp_path, dtype):
    kept = {"cf": 0, "c0": -32768.5, "c1": 2.0, "vunit": "HU", "Info": "é", "Ranges": (1.0, 9.0), "min": 3.0}
    kept |= {"Labels": list("abcde"), "finterval": 50, "tunit": "ms"}
    table = random_pixels((3, 256), 65535)
    colours = {"colormap": table} if dtype == np.uint8 else {"extratags": [(320, "H", 768, table.ravel(), True)]}
    tifffile.imwrite(
        path := tmp_path / "in.tif", RUN.astype(dtype), imagej=True, metadata={"axes": "TYX", **kept}, **colours
    )
    with tifffile.TiffFile(copy(path, tmp_path / "out.tif").path) as out:
        assert {name: out.imagej_metadata[name] for name in kept} == kept
        assert np.array_equal(out.pages.first.colormap, table) and np.array_equal(out.asarray(), RUN.astype(dtype))
    with pytest.raises(SinkError, match="calibration"):
        copy(path, tmp_path / "other.tif", depth=12)
    with tifffile.TiffFile(copy(path, tmp_path / "float.tif", depth="float").path) as out:
        assert np.array_equal(out.asarray(), 2.0 * RUN.astype(dtype) - 32768.5) and "cf" not in out.imagej_metadata


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int32, np.float16, np.float64])
def test_a_type_that_is_denoised_as_another_comes_back(tmp_path, dtype):
    tifffile.imwrite(path := tmp_path / "in.tif", stack := RUN.astype(dtype), metadata={"exposure_ms": 3})
    with tifffile.TiffFile(copy(path, tmp_path / "out.tif").path) as out:
        assert out.asarray().dtype == dtype and np.array_equal(out.asarray(), stack)
        assert out.shaped_metadata[0]["exposure_ms"] == 3


def test_an_lsm_has_its_channels_scale_and_interval_and_not_its_thumbnails(tmp_path):
    sizes = {"X": 24, "Y": 20, "Z": 2, "Channels": 3, "Time": 5}
    facts = {f"Dimension{name}": size for name, size in sizes.items()} | {"ScanType": 6, "TimeIntervall": 0.5}
    header, stack = np.zeros(1, tifffile.TIFF.CZ_LSMINFO), STACK.swapaxes(1, 2)
    facts |= {"MagicNumber": 67127628, "StructureSize": header.nbytes} | {f"VoxelSize{axis}": 2e-7 for axis in "XYZ"}
    for name, value in facts.items():
        header[name] = value
    pages = {"photometric": "rgb", "planarconfig": "separate", "metadata": None}
    with tifffile.TiffWriter(path := tmp_path / "in.lsm") as writer:
        for page in stack.reshape(10, 3, 20, 24):
            writer.write(page, extratags=[(34412, 1, header.nbytes, header.tobytes(), True)], **pages)
            writer.write(page[:, :4, :4], subfiletype=1, **pages)
    with tifffile.TiffFile(copy(path, tmp_path / "out.tif").path) as out:
        assert out.series[0].axes == "TZCYX" and np.array_equal(out.asarray(), stack)
        assert (out.imagej_metadata["finterval"], out.pages.first.resolution) == (0.5, pytest.approx((5, 5)))


@pytest.mark.parametrize(("per_slice", "axes"), [("Inf", "TC"), (100, "TC"), (5, "ZTC")])
def test_scanimage_has_its_channels_and_rate(tmp_path, per_slice, axes):
    facts = {
        "hChannels.channelSave": "[1;2]",
        "hStackManager.framesPerSlice": per_slice,
        "hRoiManager.scanFrameRate": 8,
    }
    text = "".join(f"SI.{name} = {value}\n" for name, value in facts.items()).encode().ljust(199, b"\n") + b"\0"
    with (path := tmp_path / "in.tif").open("w+b") as file, tifffile.TiffWriter(file, bigtiff=True) as writer:
        file.write(struct.pack("<4I", 117637889, 3, len(text), 0) + text)
        for page in STACK.reshape(30, 20, 24):
            writer.write(page, description="frameNumbers = 1", software="SI.", metadata=None)
    assert (info(path).axes.letters, read(path)[2].timestamp_s) == (axes, 0.125)
    _, found, values = written(copy(path, tmp_path / "out.tif").path)
    assert found == axes + "YX" and np.array_equal(values.ravel(), STACK.ravel())
