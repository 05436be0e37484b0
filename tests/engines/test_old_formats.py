"""Adaptive networks of earlier model formats still denoise as they did."""

from pathlib import Path

import numpy as np
import pytest

from arf_core import Denoiser, denoise_stack
from arf_core.engines import model_filters
from arf_core.settings import Settings
from core_pictures import decibels, noisy, pan, run

MODEL = Path(__file__).with_name("format1.arf")
"""The first release's network for two iterations, in a file that that release wrote."""
FORMAT_2 = Path(__file__).with_name("format2.arf")
"""Likewise, with its estimator."""
CLEAN = pan(6)
COLOUR = np.stack([CLEAN, 0.8 * CLEAN + 20, pan(6, seed=1) / 4 + CLEAN / 2], axis=-1)


@pytest.mark.parametrize(
    ("clean", "sigma", "then_db"),
    [(CLEAN[:1], 15, 36.26), (CLEAN, 15, 38.18), (CLEAN, None, 37.98), (COLOUR, 15, 39.54)],
)
def test_format_1_scores_what_it_did(clean, sigma, then_db):
    assert decibels(run(noisy(clean, 15), model=MODEL, sigma=sigma), clean) > then_db - 0.1


@pytest.mark.parametrize(
    ("clean", "sigma", "way", "then_db"),
    [
        (CLEAN[:1], 15, run, 35.82),
        (CLEAN, 15, run, 37.88),
        (CLEAN, None, run, 37.72),
        (COLOUR, 15, run, 39.27),
        (CLEAN, None, denoise_stack, 39.29),
    ],
)
def test_format_2_scores_what_it_did(clean, sigma, way, then_db):
    assert decibels(way(noisy(clean, 15), model=FORMAT_2, sigma=sigma), clean) > then_db - 0.03


def test_format_1_serves_files_subsampled_colour_and_the_view_of_filters():
    frames = noisy(CLEAN[:2], 15)
    assert np.array_equal(denoise_stack(frames, model=MODEL), run(frames, model=MODEL))
    planes = (frames[0], frames[1, ::2, ::2], frames[1, 1::2, ::2])
    assert decibels(Denoiser(MODEL, 15).denoise_planes(planes)[1], CLEAN[1, ::2, ::2]) > 27
    assert np.shape(model_filters(Settings(str(MODEL)))) == (5, 13, 5, 5)
