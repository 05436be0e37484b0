"""What the shipped adaptive model promises about time, noise and colour."""

import itertools
import tracemalloc

import numpy as np
import pytest

from arf_core import Denoiser
from arf_core.settings import Settings
from core_pictures import decibels, noisy, pan, picture, run

every_count = pytest.mark.parametrize("iterations", [1, 2, 3, 4])


def test_each_iteration_is_cleaner_and_time_beats_space():
    clean = pan(8, size=(192, 192))
    frames = noisy(clean, 20)
    scores = [decibels(run(frames, sigma=20, iterations=count), clean) for count in (1, 2, 3, 4)]
    assert all(more > fewer + 0.03 for fewer, more in itertools.pairwise(scores))
    alone = decibels(run(frames, sigma=20, temporal=False), clean)
    assert scores[1] > alone + 2
    assert alone > decibels(run(frames, model="classic", sigma=20), clean) + 0.5


def test_without_temporal_each_frame_stands_alone():
    frames = noisy(pan(3), 20)
    assert np.array_equal(run(frames, sigma=20, temporal=False)[-1], run(frames[-1:], sigma=20)[0])


@every_count
def test_a_thin_wire_keeps_its_contrast_and_leaves_no_ghost(iterations):
    y, x = np.mgrid[:128, :192]
    ground = 140 + 20 * np.cos(x / 30 + y / 45)
    wire = np.array([-25 * np.exp(-((x - 20 - 9 * t - 8 * np.cos(y / 25)) ** 2) / 2) for t in range(16)])
    change = (run(noisy(ground + wire, 9), iterations=iterations) - ground)[6:]
    assert np.sum(change * wire[6:]) / np.sum(wire[6:] ** 2) > 0.85
    assert abs(np.sum(change * wire[5:-1]) / np.sum(wire[6:] ** 2)) < 0.05


@every_count
@pytest.mark.parametrize("event", ["cut", "flash", "seek"])
def test_a_sudden_change_is_no_worse_than_a_fresh_start(iterations, event):
    clean = pan(30)
    last = {"cut": picture(seed=9), "flash": np.minimum(clean[8] * 1.3 + 20, 240), "seek": clean[29]}[event]
    frames = noisy(np.array([*clean[:8], last]), 15)
    after, fresh = (run(part, sigma=15, iterations=iterations)[-1] for part in (frames, frames[-1:]))
    assert decibels(after, last) > decibels(fresh, last) - 0.25


def test_a_repeated_frame_repeats_its_result_and_leaves_the_history_alone():
    frames = noisy(pan(4), 15)
    order = [0, 0, 1, 2, 2, 2, 3]
    assert np.array_equal(run(frames[order]), run(frames)[order])


def test_new_settings_act_on_a_repeated_frame():
    frame, denoise = noisy(picture(), 15), Denoiser(sigma=5)
    denoise(frame)
    denoise.configure(Settings(sigma=15))
    assert np.array_equal(denoise(frame), Denoiser(sigma=15)(frame))


def test_a_still_scene_does_not_flicker():
    results = run(noisy(np.array([picture()] * 30), 15)).astype(float)
    assert np.std(np.diff(results[20:], axis=0)) < 2  # the input's is 21


@pytest.mark.parametrize("model", ["adaptive", "classic"])
def test_brightness_does_not_drift(model):
    frames = noisy(np.full((1000, 48, 48), 100.0), 10)
    results = run(frames, model=model)
    assert results[-300:].mean() == pytest.approx(frames[-300:].mean(), abs=0.1)
    assert results[-1].std() < 3


def test_a_fade_is_followed():
    clean = picture() * np.linspace(1, 0.6, 30)[:, None, None]
    assert np.abs((run(noisy(clean, 8)) - clean).mean(axis=(1, 2))).max() < 1


def test_clean_footage_is_left_alone():
    clean = noisy(pan(6), 0)
    assert decibels(run(clean), clean) > 48


def test_sixteen_bits_in_a_narrow_range_do_as_well_as_eight():
    clean = pan(6)
    frames = noisy(clean, 12)
    narrow = run(frames + np.uint16(30_000)) - 30_000.0
    assert decibels(narrow, clean) == pytest.approx(decibels(run(frames), clean), abs=0.1)


def test_strength_scales_what_is_removed():
    frames = noisy(pan(4), 12)
    removed = [np.std(run(frames, strength=strength) - frames.astype(float)) for strength in (0.3, 0.6, 1, 2)]
    assert removed == sorted(removed)
    assert removed[0] < removed[2] / 2


@pytest.mark.parametrize("steps", [(1, 1), (1, 2), (2, 2), (1, 4)], ids=str)
def test_yuv_planes_are_cleaned_and_chroma_has_its_own_strength(steps):
    clean = [pan(6, size=(127, 161), seed=seed) for seed in range(3)]
    clean[1:] = [(plane[:, :: steps[0], :: steps[1]] - 128) / 3 + 128 for plane in clean[1:]]
    frames = list(zip(*(noisy(plane, 12, seed) for seed, plane in enumerate(clean)), strict=True))
    both, luma_only = Denoiser(), Denoiser(chroma_strength=0)
    for frame in frames:
        result, partial = both.denoise_planes(frame), luma_only.denoise_planes(frame)
    for ours, theirs, truth in zip(result, frames[-1], clean, strict=True):
        assert decibels(ours, truth[-1]) > decibels(theirs, truth[-1]) + 6
    assert all(map(np.array_equal, partial, (result[0], *frames[-1][1:])))


def test_a_mover_that_differs_only_in_colour_leaves_no_ghost():
    chroma = np.full((10, 64, 96), 110.0)
    for t, plane in enumerate(chroma):
        plane[20:44, 8 * t : 8 * t + 12] = 150
    denoise = Denoiser(sigma=8)
    for t, plane in enumerate(chroma):
        result = denoise.denoise_planes((noisy(np.full((128, 192), 120), 8, t), *[noisy(plane, 8, 50 + t)] * 2))[1]
    assert result[22:42, 64:70].mean() == pytest.approx(110, abs=2)
    assert result[22:42, 74:82].mean() == pytest.approx(150, abs=3)


def test_rgb_is_cleaner_than_its_channels_alone():
    grey = pan(1)[0]
    clean = np.dstack([grey, 0.9 * grey + 10, 0.8 * grey + 30])
    frame = noisy(clean, 20)
    apart = np.dstack([Denoiser(sigma=20)(frame[..., channel]) for channel in range(3)])
    assert decibels(Denoiser(sigma=20)(frame), clean) > decibels(apart, clean) + 2


def test_memory_is_bounded_however_long_the_video_and_however_many_its_sizes():
    rng, denoise, used = np.random.default_rng(0), Denoiser(), []
    denoise(np.zeros((8, 8), np.uint8))
    tracemalloc.start()
    for height in (*range(200, 100, -16), 200):
        for _ in range(20):
            denoise(rng.integers(100, 140, (height, 200), dtype=np.uint8))
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] < 1.1 * used[0]


@every_count
def test_the_number_of_threads_changes_no_pixel_of_any_network(iterations):
    frames = noisy(pan(3, size=(300, 400)), 15)
    assert np.array_equal(run(frames, iterations=iterations, threads=1), run(frames, iterations=iterations))


def test_history_outlasts_a_change_of_range_in_deep_data():
    clean = np.array([picture() + 500] * 24)
    clean[8:, :12, :12] += 400  # a light comes on in a corner
    frames = np.rint(clean + np.random.default_rng(0).normal(0, 12, clean.shape)).astype(np.uint16)
    errors = (run(frames) - clean)[:, 32:, 32:].std(axis=(1, 2))
    assert errors[8:].max() < errors[7] * 1.03
