"""SER and FITS keep their values, depth and times."""

import numpy as np
import pytest
import tifffile

from arf_core.errors import SourceError
from arf_core.sources import SourceOptions
from made_media import copy, random_pixels, read, write_fits, write_ser

RUN = random_pixels((4, 6, 8), 4095)


@pytest.mark.parametrize(("values", "peak"), [(RUN, 4095), (RUN << 4, 65535)])
def test_a_ser_has_the_depth_that_its_values_use(tmp_path, values, peak):
    frames = read(write_ser(tmp_path / "in.ser", values, 12))
    assert frames[0].peak == peak and np.array_equal([frame.planes[0] for frame in frames], values)


def test_a_ser_is_timed_by_its_trailer_and_else_by_the_rate(tmp_path):
    for stamps, times_s in ((10**17 + np.array([0, 1, 2, 7]) * 10**5, [0, 0.01, 0.02, 0.07]), ((), [0, 0.5, 1, 1.5])):
        frames = read(write_ser(tmp_path / "in.ser", RUN, 12, stamps=stamps), SourceOptions(rate_fps=2))
        assert [frame.timestamp_s for frame in frames] == pytest.approx(times_s)


@pytest.mark.parametrize(("colour", "red_at"), [(8, (0, 0)), (9, (0, 1)), (10, (1, 0)), (11, (1, 1))])
def test_a_red_bayer_ser_is_red(tmp_path, colour, red_at):
    mosaic = np.zeros((1, 8, 8), np.uint8)
    mosaic[0, red_at[0] :: 2, red_at[1] :: 2] = 200
    assert list(read(write_ser(tmp_path / "in.ser", mosaic, 8, colour))[0].planes[0][4, 4]) == [200, 0, 0]


@pytest.mark.parametrize(
    ("stored", "cards", "wanted"),
    [
        ((RUN - 32768).astype(np.int16), {"BZERO": 32768, "BSCALE": 1}, RUN),
        (RUN.astype(np.int16), {"BZERO": "1.0D1", "BSCALE": 0.5}, RUN.astype(np.float32) / 2 + 10),
        (RUN.astype(np.float32) - 9, {}, RUN.astype(np.float32) - 9),
    ],
)
def test_fits_values_reach_a_tiff_upright_and_as_they_are(tmp_path, stored, cards, wanted):
    out = tifffile.imread(copy(write_fits(tmp_path / "in.fits", stored, **cards), tmp_path / "out.tif").path)
    assert out.dtype == wanted.dtype and np.array_equal(out, wanted[:, ::-1])


def test_a_cut_off_cube_and_a_mosaic_are_named_as_that(tmp_path):
    path = write_fits(tmp_path / "in.fits", RUN.astype(np.int16))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(SourceError, match="cut off"):
        read(path)
    with pytest.raises(SourceError, match=r"Bayer.*not supported"):
        read(write_fits(path, RUN.astype(np.int16), BAYERPAT="'RGGB'"))
