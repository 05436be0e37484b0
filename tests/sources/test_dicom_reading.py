"""DICOM in: every usual encoding gives the stored values, and the tags give timing and display."""

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from arf_core.errors import SourceError
from arf_core.formats.display import to_display
from arf_core.sources import open_source
from made_media import PATIENT, copy, decode, enhanced_xa, item, numbered, random_pixels, read, write_dicom

RUN = random_pixels((4, 40, 48), 4095)
RAMP = np.arange(4096, dtype=np.uint16).reshape(1, 64, 64)
LOSSLESS_JPEG = [imagecodecs.jpeg8_encode(frame, lossless=True, bitspersample=12) for frame in RUN]


def values(path):
    return np.stack([frame.planes[0] for frame in read(path)])


def shown(path):
    return to_display(read(path)[0]).ravel()


def with_a_bad_offset_table(frames):
    good = encapsulate(frames, fragments_per_frame=2)
    return good[:12] + bytes([7] * 12) + good[24:]


@pytest.mark.parametrize(
    ("syntax", "encoded"),
    [
        (uid.ImplicitVRLittleEndian, None),
        (uid.ExplicitVRBigEndian, RUN.byteswap().tobytes()),
        (uid.DeflatedExplicitVRLittleEndian, None),
        (uid.RLELossless, None),
        (uid.JPEGLSLossless, None),
        (uid.JPEG2000Lossless, None),
        (uid.JPEGLosslessSV1, encapsulate(LOSSLESS_JPEG)),
        (uid.JPEGLosslessSV1, encapsulate(LOSSLESS_JPEG, fragments_per_frame=3, has_bot=False)),
        (uid.JPEGLosslessSV1, with_a_bad_offset_table(LOSSLESS_JPEG)),
    ],
    ids=lambda value: getattr(value, "keyword", ""),
)
def test_each_encoding_opens_without_an_extension_seeks_and_is_written_back(tmp_path, syntax, encoded):
    path = write_dicom(tmp_path / "IM0001", RUN, bits=12, syntax=syntax, encoded=encoded)
    with open_source(path) as source:
        assert np.array_equal(next(source.frames(2)).planes[0], RUN[2])
    assert np.array_equal(pydicom.dcmread(copy(path, tmp_path / "out.dcm").path).pixel_array, RUN)


@pytest.mark.parametrize(("syntax", "bits"), [(uid.JPEGBaseline8Bit, 8), (uid.JPEGExtended12Bit, 12)])
def test_lossy_jpeg_is_read_and_stays_marked_as_lossy(tmp_path, syntax, bits):
    run = numbered(0)[None, ..., 0].copy() if bits == 8 else numbered(0)[None, ..., 0].astype(np.uint16) * 16
    encoded = encapsulate([imagecodecs.jpeg8_encode(run[0], 98, bitspersample=bits)])
    path = write_dicom(tmp_path / "a", run, bits=bits, syntax=syntax, encoded=encoded)
    assert np.abs(values(path) - run.astype(int)).max() < 2**bits / 64
    assert pydicom.dcmread(copy(path, tmp_path / "out.dcm").path).LossyImageCompression == "01"


@pytest.mark.parametrize("space", ["RGB", "YBR_FULL"])
def test_colour_jpeg_ls_is_read_as_rgb(tmp_path, space):
    stored = random_pixels((2, 9, 14, 3))
    path = write_dicom(tmp_path / "a", stored, syntax=uid.JPEGLSLossless, PhotometricInterpretation=space)
    assert np.array_equal(values(path), pydicom.pixels.convert_color_space(stored, space, "RGB"))


def test_an_old_file_without_preamble_or_header_opens(tmp_path):
    data = pydicom.dcmread(write_dicom(tmp_path / "a", RUN))
    del data.file_meta
    data.preamble = None
    pydicom.dcmwrite(tmp_path / "a", data, implicit_vr=True, little_endian=True)
    assert np.array_equal(values(tmp_path / "a"), RUN)


@pytest.mark.parametrize("signed", [False, True])
def test_junk_in_the_high_bits_is_masked_and_the_sign_kept(tmp_path, signed):
    true = RUN.astype(np.int16) - 2048 if signed else RUN
    junk = (true.view(np.uint16) & 0x0FFF) | 0xA000
    path = write_dicom(tmp_path / "a", true, bits=12, encoded=junk.tobytes())
    assert np.array_equal(values(path), true)
    assert read(path)[0].peak == 4095
    assert np.array_equal(pydicom.dcmread(copy(path, tmp_path / "out.dcm").path).pixel_array, true)


def test_monochrome1_is_inverted_after_windowing_but_stored_as_it_was(tmp_path):
    tags = {"PhotometricInterpretation": "MONOCHROME1", "WindowCenter": 1000, "WindowWidth": 400}
    path = write_dicom(tmp_path / "a", RAMP, bits=12, **tags)
    assert list(shown(path)[[0, 800, 900, 1199, 4095]]) == [255, 255, 191, 0, 0]
    assert np.array_equal(shown(copy(path, tmp_path / "out.mkv", lossless=True, depth=8).path), shown(path))
    derived = pydicom.dcmread(copy(path, tmp_path / "out.dcm").path)
    assert derived.PhotometricInterpretation == "MONOCHROME1"
    assert np.array_equal(derived.pixel_array, RAMP[0])


def table(entries):
    return [item(LUTDescriptor=[len(entries), 0, 16], LUTData=np.asarray(entries, "<u2").tobytes())]


@pytest.mark.parametrize(
    ("tags", "at_1024"),
    [
        ({"RescaleSlope": 2, "RescaleIntercept": -1000, "WindowCenter": [1048, 0], "WindowWidth": [500, 9]}, 128),
        ({"WindowCenter": 0, "WindowWidth": 4096, "VOILUTFunction": "SIGMOID"}, 186),
        ({"VOILUTSequence": table(np.sqrt(np.arange(4096) / 4095) * 65535)}, 128),
        ({"ModalityLUTSequence": table(4095 - np.arange(4096)), "WindowCenter": 2048, "WindowWidth": 4096}, 191),
        ({"ModalityLUTSequence": table(4095 - np.arange(4096)), "PixelIntensityRelationship": "LOG"}, 64),
    ],
    ids=["rescale", "sigmoid", "VOI table", "modality table", "logarithmic"],
)
def test_the_files_own_display_mapping_is_used(tmp_path, tags, at_1024):
    path = write_dicom(tmp_path / "a", RAMP, bits=12, syntax=uid.ImplicitVRLittleEndian, **tags)
    assert shown(path)[1024] == at_1024


def test_palette_and_ybr_become_rgb(tmp_path):
    colours = random_pixels((256, 3))
    palette = {"PhotometricInterpretation": "PALETTE COLOR"}
    for name, column in zip(("Red", "Green", "Blue"), colours.T, strict=True):
        palette[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        palette[f"{name}PaletteColorLookupTableData"] = (column.astype("<u2") * 257).tobytes()
    indices, rgb = random_pixels((2, 8, 8)), np.stack([numbered(0), numbered(1)])
    ybr = pydicom.pixels.convert_color_space(rgb, "RGB", "YBR_FULL")
    jpeg = encapsulate([imagecodecs.jpeg8_encode(frame, 100, subsampling="422") for frame in rgb])
    coded = {"syntax": uid.JPEGBaseline8Bit, "encoded": jpeg, "PhotometricInterpretation": "YBR_FULL"}
    for path, wanted, error in (
        (write_dicom(tmp_path / "a", indices, syntax=uid.ImplicitVRLittleEndian, **palette), colours[indices], 0),
        (write_dicom(tmp_path / "b", ybr, PhotometricInterpretation="YBR_FULL"), rgb, 1),
        (write_dicom(tmp_path / "c", ybr, **coded), rgb, 6),
    ):
        derived = pydicom.dcmread(copy(path, path.with_suffix(".dcm")).path)
        assert (derived.PhotometricInterpretation, derived.dir("Palette")) == ("RGB", [])
        assert np.abs(derived.pixel_array - wanted.astype(int)).max() <= error


@pytest.mark.parametrize("enhanced", [False, True])
def test_frames_play_and_export_at_their_own_times_with_no_patient_tag(tmp_path, enhanced):
    times_s = [0, 0.033, 0.066, 0.566]
    tags = enhanced_xa(times_s) if enhanced else {"FrameTimeVector": [0, 33, 33, 500]}
    path = write_dicom(tmp_path / "a", RUN, bits=12, **tags)
    assert [frame.timestamp_s for frame in read(path)] == pytest.approx(times_s, abs=1e-6)
    assert [frame.time for frame in decode(copy(path, tmp_path / "out.mp4").path)] == pytest.approx(times_s, abs=1e-3)
    for suffix in ("mkv", "tif", "png"):
        copy(path, tmp_path / f"out.{suffix}")
    for output in (*tmp_path.glob("out.*"), *tmp_path.glob("out/*")):
        assert PATIENT.encode() not in output.read_bytes()
        assert b"ID-4711" not in output.read_bytes()


def test_a_folder_is_one_run_in_instance_order_with_its_own_times(tmp_path):
    for name, index in zip("cadb", range(4), strict=True):
        write_dicom(tmp_path / name, RUN[index : index + 1], InstanceNumber=9 + index, ContentTime=f"120000.{index}")
    assert np.array_equal(values(tmp_path), RUN)
    assert [frame.timestamp_s for frame in read(tmp_path)] == pytest.approx([0, 0.1, 0.2, 0.3])
    write_dicom(tmp_path / "e", RUN[:1], SeriesInstanceUID="1.9")
    with pytest.raises(SourceError, match="2 DICOM runs"):
        open_source(tmp_path)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless, uid.DeflatedExplicitVRLittleEndian])
def test_a_cut_off_run_gives_its_good_frames(tmp_path, syntax):
    path, good = write_dicom(tmp_path / "a", RUN, syntax=syntax), []
    path.write_bytes(path.read_bytes()[:-1000])
    with open_source(path) as source, pytest.raises(SourceError, match="cut off"):
        good.extend(frame.planes[0] for frame in source.frames())
    assert np.array_equal(good, RUN[:3])


def test_absurd_sizes_are_refused_in_the_tags_and_in_the_jpeg(tmp_path):
    with pytest.raises(SourceError, match=r"65535x40.*16,384"):
        open_source(write_dicom(tmp_path / "a", RUN, Columns=65535))
    lying = LOSSLESS_JPEG[0].replace(b"\x0c\x00\x28\x00\x30", b"\x0c\xff\xff\xff\xff", 1)
    with pytest.raises(SourceError, match="coded as 65535x65535"):
        open_source(write_dicom(tmp_path / "a", RUN[:1], syntax=uid.JPEGLosslessSV1, encoded=encapsulate([lying])))
