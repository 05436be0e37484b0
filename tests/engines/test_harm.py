"""Many kinds of scene under many kinds of noise: the worst frame of each is no worse than it went in."""

import cv2
import numpy as np
import pytest

from arf_core import Denoiser, denoise_stack
from arf_core.measure.degrade import grain, through_h264, through_jpeg, to_uint8
from arf_core.training.graphics import draw_graphic
from core_pictures import decibels, noisy, pan, picture, run

SIZE = (160, 256)
both_ways = pytest.mark.parametrize("way", [run, denoise_stack], ids=["live", "ahead"])


def gravel(speed):
    ground = np.clip(128 + 24 * grain(np.random.default_rng(speed), (1, SIZE[0], 1000), 0.7)[0], 0, 255)
    return np.array([ground[:, speed * t :][:, : SIZE[1]] for t in range(8)])


def scrolling(seed):
    sheet = cv2.cvtColor(draw_graphic(np.random.default_rng(seed), 320), cv2.COLOR_RGB2GRAY)
    return np.array([sheet[9 * t :][: SIZE[0], : SIZE[1]] for t in range(8)], np.float32)


SCENES = {
    "still": lambda: pan(8, (0, 0), SIZE),
    "pan": lambda: pan(8, (2.3, -7.6), SIZE),
    "layers": lambda: 0.6 * pan(8, (1, 3), SIZE) + 0.4 * pan(8, (-2, -1), SIZE, seed=1),
    "cuts": lambda: np.concatenate([pan(4, size=SIZE), gravel(2)[:4]]),
    "strobe": lambda: pan(8, size=SIZE) * np.array([1, 1, 0.4, 1, 0.4, 1.1, 1, 1])[:, None, None],
    "slow gravel": lambda: gravel(1),
    "fast gravel": lambda: gravel(23),
    "faster gravel": lambda: gravel(44),
    "graphic": lambda: scrolling(3),
}
NOISES = {
    "faint": lambda clean: noisy(clean, 2),
    "strong": lambda clean: noisy(clean, 18),
    "grain": lambda clean: to_uint8(clean + 5 * grain(np.random.default_rng(0), clean.shape, 0.8)),
    "jpeg": lambda clean: through_jpeg(noisy(clean, 5), 70),
    "h264": lambda clean: through_h264(noisy(clean, 6), 26),
}


@both_ways
@pytest.mark.parametrize("scene", SCENES)
def test_no_frame_gets_worse(way, scene):
    clean = SCENES[scene]()
    for name, degrade in NOISES.items():
        frames = degrade(clean)
        gains = [
            decibels(ours, truth) - decibels(theirs, truth)
            for ours, theirs, truth in zip(way(frames), frames, clean, strict=True)
        ]
        assert min(gains[way is run :]) > -0.5, name  # one frame cannot tell even texture from noise


@both_ways
def test_drawn_pictures_stay_as_they_are(way):
    for seed in range(12):
        frames = to_uint8(scrolling(seed))
        assert min(map(decibels, way(frames), frames)) > 45, seed


@both_ways
@pytest.mark.parametrize("blemish", ["clock", "grabber"])
def test_frames_that_are_nearly_repeats_count_once(way, blemish):
    clean = picture(*SIZE)
    exact = np.repeat(noisy(np.array([clean] * 10), 10), 3, axis=0)
    near = noisy(exact, 1, seed=2) if blemish == "grabber" else exact.copy()
    for time, frame in enumerate(near if blemish == "clock" else ()):
        frame[:12, :40] = 0
        cv2.putText(frame, f"{time * 7:03}", (2, 10), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 255)
    ours, best = (min(decibels(frame[20:], clean[20:]) for frame in way(frames)[15:]) for frames in (near, exact))
    assert ours > best - 1.5


@both_ways
def test_noise_that_grows_towards_the_corners_is_removed_there(way):
    y, x = np.mgrid[-1 : 1 : SIZE[0] * 1j, -1 : 1 : SIZE[1] * 1j]
    clean, sigma = picture(*SIZE), 3 + 7 * (x * x + y * y)
    frames, corners = noisy(np.array([clean] * 10), sigma), sigma > 12
    assert decibels(way(frames)[6:, corners], clean[corners]) > decibels(frames[6:, corners], clean[corners]) + 9


@both_ways
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("photons", [0.15, 1.5])
def test_few_photons_keep_their_light(way, dtype, photons):
    truth = photons * cv2.GaussianBlur(picture(*SIZE), (0, 0), 3) / 128
    counts = np.random.default_rng(0).poisson(truth, (20, *SIZE))
    result = way(counts.astype(dtype))[8:]
    for part in (truth < photons, truth >= photons):
        assert result[:, part].mean() == pytest.approx(counts[8:, part].mean(), rel=0.07)
    if dtype == np.float32:
        assert np.std(result - truth) < np.std(counts - truth) / 5


@pytest.mark.parametrize("model", ["adaptive", "classic"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_rounding_keeps_a_local_mean(model, dtype):
    frames = noisy(np.full((12, 64, 64), 100.3), 1.5).astype(dtype)
    assert run(frames, model=model)[6:].mean() == pytest.approx(frames.mean(), abs=0.05)


def test_a_wide_range_with_little_noise_is_cleaned_like_a_narrow_one():
    clean = pan(6, (0, 0)) * 250
    frames = np.rint(clean + np.random.default_rng(0).normal(0, 8, clean.shape)).astype(np.uint16)
    errors = run(frames, sigma=8 / 257)[-1] - clean[-1]
    assert np.std(errors) < 4.5
    assert np.abs(errors).max() < 40


@both_ways
@pytest.mark.parametrize("turned", [False, True])
def test_a_faint_wire_of_one_pixel_is_kept_and_leaves_no_ghost(way, turned):
    y, x = np.mgrid[:160, :160]
    wire = np.array([x == 20 + 5 * t + (y - 80) // 6 for t in range(24)])
    wire, frames = (
        wire.swapaxes(1, 2) if turned else wire,
        noisy(np.array([picture(160, 160)] * 24), 10).astype(np.float32),
    )
    shadow = (way(frames) - way(frames - np.float32(30) * wire))[10:] / 30
    assert shadow[wire[10:]].mean() > 0.75
    assert abs(shadow[wire[9:-1]].mean()) < 0.06


def test_noise_that_creeps_up_is_followed():
    sigmas = np.concatenate([np.full(40, 6), np.linspace(6, 12, 60), np.full(30, 12)])
    frames, denoise = noisy(np.array([picture()] * len(sigmas)), sigmas[:, None, None]), Denoiser()
    for frame in frames:
        denoise(frame)
    assert denoise.noise[0].sigma == pytest.approx(12, rel=0.15)
