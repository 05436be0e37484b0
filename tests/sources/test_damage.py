"""Seeded cuts and byte flips: each file ends in a result or in one clear line.

ARF_DAMAGE_CASES sets how many are tried on each kind of file.
"""

import os
import shutil

import imagecodecs
import numpy as np
import pytest
import tifffile
from pydicom import uid
from pydicom.encaps import encapsulate

from arf_core.errors import ArfError
from arf_core.sinks import SUFFIXES
from made_media import copy, enhanced_xa, numbered, save, write_dicom, write_fits, write_ser, write_video

CASES = int(os.environ.get("ARF_DAMAGE_CASES", "11"))
RUN = np.stack([numbered(index, (32, 32))[..., 0] for index in range(5)])
PAIRS = RUN[:4, :8, :8].reshape(2, 2, 8, 8)
JPEGS = encapsulate([imagecodecs.jpeg8_encode(frame, lossless=True) for frame in RUN])
SHUTTER = {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [16, 16], "RadiusOfCircularShutter": 12}


def write_with_preview(path):
    with tifffile.TiffWriter(path) as writer:
        for page in (RUN[0, :3, :3], *RUN[:, :8, :8]):
            writer.write(page, subfiletype=page.size == 9, metadata=None)


def write_video_in_dicom(path):
    stream = encapsulate([write_video(path.with_suffix(".mp4"), 4).read_bytes()], fragments_per_frame=3)
    tags = {"SOPClassUID": uid.VideoEndoscopicImageStorage, "PhotometricInterpretation": "YBR_FULL", "Modality": "ES"}
    write_dicom(path, np.zeros((4, 48, 64, 3), "u1"), syntax=uid.MPEG4HP41, encoded=stream, **tags)


MAKERS = {
    "h264.mp4": lambda path: write_video(path, sounds=["aac"], container_options={"movflags": "faststart"}),
    "ffv1.mkv": lambda path: write_video(path, 4, codec="ffv1", sounds=["flac"]),
    "mjpeg.avi": lambda path: write_video(path, 4, codec="mjpeg", color_range=2, sounds=["pcm_mulaw"]),
    "h264.ts": lambda path: write_video(path, sounds=["aac"]),
    "raw.y4m": lambda path: write_video(path, 2, codec="wrapped_avframe"),
    "plain.dcm": lambda path: write_dicom(path, RUN, WindowCenter=99, WindowWidth=99, FrameTimeVector=[0, 9, 9, 9, 9]),
    "enhanced.dcm": lambda path: write_dicom(path, RUN, syntax=uid.RLELossless, **enhanced_xa([0, 1, 2, 3, 4])),
    "jpeg.dcm": lambda path: write_dicom(path, RUN, syntax=uid.JPEGLosslessSV1, encoded=JPEGS),
    "jpeg-ls.dcm": lambda path: write_dicom(path, RUN, syntax=uid.JPEGLSLossless),
    "j2k.dcm": lambda path: write_dicom(path, RUN, syntax=uid.JPEG2000Lossless),
    "deflated.dcm": lambda path: write_dicom(path, RUN, syntax=uid.DeflatedExplicitVRLittleEndian),
    "lzw.tif": lambda path: tifffile.imwrite(path, RUN, compression="lzw", tile=(16, 16)),
    "imagej.tif": lambda path: tifffile.imwrite(path, RUN.astype(np.uint16), imagej=True),
    "ome.tif": lambda path: tifffile.imwrite(path, PAIRS, ome=True, metadata={"axes": "TCYX", "TimeIncrement": 2}),
    "hyperstack.tif": lambda path: tifffile.imwrite(path, PAIRS, imagej=True, metadata={"axes": "TZYX", "Info": "a"}),
    "picture.png": lambda path: path.write_bytes(imagecodecs.png_encode(RUN[0])),
    "animated.png": lambda path: path.write_bytes(imagecodecs.apng_encode(RUN)),
    "picture.jpg": lambda path: path.write_bytes(imagecodecs.jpeg8_encode(numbered(0))),
    "hevc.mp4": lambda path: save(np.tile(RUN, (2, 2)), path, codec="hevc", depth=10),
    "av1.mkv": lambda path: save(np.tile(RUN, (2, 2)), path, codec="av1"),
    "prores.mov": lambda path: save(RUN, path, codec="prores"),
    "dnxhr.mov": lambda path: save(np.tile(RUN[:2], (4, 8)), path, codec="dnxhr", quality=1),
    "planet.ser": lambda path: write_ser(path, PAIRS[0].astype("<u2"), 12, colour=8, stamps=[10**17, 10**17 + 10**5]),
    "cube.fits": lambda path: write_fits(path, PAIRS[0].astype("i2"), BZERO=32768, BSCALE=1, BLANK=0),
    "previews.tif": write_with_preview,
    "video.dcm": write_video_in_dicom,
    "shutter.dcm": lambda path: write_dicom(path, RUN, PixelPaddingValue=0, **SHUTTER),
}
OUTPUTS = (
    *((".mp4", {"codec": codec}) for codec in ("hevc", "av1")),
    *((".mov", {"codec": codec}) for codec in ("prores", "dnxhr")),
    *((suffix, {"anonymous": True}) for suffix in (".dcm", ".tif", ".mkv")),
    (".tif", {"depth": "float"}),
    (".png", {"depth": 16}),
    (".y4m", {}),
    (".dcm", {}),
)


def damaged(whole, seed):
    """Cut short, or with a few bytes changed anywhere, or with them changed in the headers."""
    random, data = np.random.default_rng(seed), np.frombuffer(whole, np.uint8).copy()
    if seed % 3 == 0:
        return whole[: random.integers(len(whole))]
    places = random.integers(len(data) if seed % 3 == 1 else min(len(data), 1200), size=random.integers(1, 6))
    data[places] = random.choice([0, 255, *random.integers(256, size=2)], len(places))
    return data.tobytes()


@pytest.mark.filterwarnings("ignore:::pydicom")
@pytest.mark.parametrize("name", MAKERS)
def test_a_damaged_file_ends_in_a_result_or_a_clear_error(tmp_path, name):
    MAKERS[name](path := tmp_path / name)
    whole = path.read_bytes()
    for seed in range(CASES):
        path.write_bytes(damaged(whole, seed))
        (folder := tmp_path / f"seed-{seed}").mkdir()
        usual = (".mp4", path.suffix if path.suffix in SUFFIXES else ".mkv")[seed % 2], {}
        for number, (suffix, options) in enumerate((usual, OUTPUTS[seed % len(OUTPUTS)])):
            try:
                copy(path, folder / f"out-{number}{suffix}", **options)
            except ArfError as error:
                assert str(error).startswith(("cannot read", "cannot write")), seed
                assert "\n" not in str(error), seed
        shutil.rmtree(folder)
