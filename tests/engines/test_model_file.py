"""Model files: what is saved comes back, and nothing else gets as far as a kernel."""

import json
import pickle
import zipfile
from dataclasses import replace
from importlib import resources

import numpy as np
import pytest

from arf_core import Denoiser
from arf_core.engines.model_file import load_model, save_model, shipped_model
from arf_core.errors import ModelError
from core_pictures import noisy, picture


@pytest.mark.parametrize("name", ["adaptive", "classic"])
def test_a_saved_copy_denoises_alike_and_keeps_its_record(tmp_path, name):
    path, frame = tmp_path / "mön model.arf", noisy(picture(), 15)
    save_model(shipped_model(name), path)
    assert np.array_equal(Denoiser(path)(frame), Denoiser(name)(frame))
    assert load_model(str(path)).training["runs"][0]["pictures"] == 400


def test_format_1_opens_as_documented(tmp_path):
    """Written without the product's code: this is what users have on their disks."""
    filters, steps = np.zeros((5, 4, 13, 24), "<f4"), np.zeros((5, 4, 13), "<f4")
    filters[..., 0, 0], steps[..., 0] = 1, 0.1
    arrays = {"filters": filters, "steps": steps}
    header = {"format": 1, "kind": "classic", "training": {}, "arrays": {k: v.shape for k, v in arrays.items()}}
    with zipfile.ZipFile(tmp_path / "old.arf", "w") as file:
        file.writestr("model.json", json.dumps(header))
        for name, array in arrays.items():
            file.writestr(name, array.tobytes())
    dot = np.zeros((21, 21), np.float32)
    dot[10, 10] = 1e-4
    assert Denoiser(tmp_path / "old.arf", 25, 1)(dot)[10, 10] == pytest.approx(0.9e-4, rel=1e-3)


@pytest.mark.parametrize("content", [b"", b"text", pickle.dumps({"a": 1}), b"PK\3\4" + bytes(100)], ids=range(4))
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "x.arf").write_bytes(content)
    with pytest.raises(ModelError, match="not a model file"):
        Denoiser(tmp_path / "x.arf")


@pytest.mark.parametrize(
    ("header", "member", "cause"),
    [
        ({"format": 4}, b"", "newer"),
        ({"format": 1, "kind": "classic", "training": {}, "arrays": {"x": [10**6, 10**6]}}, bytes(8), "damaged"),
        ({"format": 1, "kind": "other", "training": {}, "arrays": {}}, b"", "cannot denoise"),
        ({"format": 1, "kind": "adaptive", "training": {}, "arrays": {}}, b"", "no array"),
        ({}, None, "64 MB"),
        ([1], b"", "damaged"),
    ],
)
def test_an_absurd_header_is_refused(tmp_path, header, member, cause):
    with zipfile.ZipFile(tmp_path / "x.arf", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("model.json", json.dumps(header))
        file.writestr("x", bytes(65 << 20) if member is None else member)
    with pytest.raises(ModelError, match=cause):
        Denoiser(tmp_path / "x.arf")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("2/stages", lambda a: a + 1),
        ("2/stages", np.flipud),
        ("2/gate", np.flipud),
        ("2/gate", lambda a: a * 50),
        ("2/stages", lambda a: a[..., 1:]),
        ("2/stage1/pooling", lambda a: a[1:]),
        ("2/gate0/blur", lambda a: a * np.nan),
        ("2/hidden", lambda a: a * 1e30),
        ("noise/video/read", lambda a: a[1:]),
    ],
)
def test_weights_that_no_kernel_could_run_are_refused(tmp_path, name, change):
    model = shipped_model("adaptive")
    save_model(replace(model, arrays=model.arrays | {name: change(model.arrays[name])}), tmp_path / "x.arf")
    with pytest.raises(ModelError, match="damaged"):
        Denoiser(tmp_path / "x.arf")


def test_a_model_uses_its_own_noise_estimator_and_is_read_anew_when_it_is_chosen_again(tmp_path):
    model, path, frame = shipped_model("adaptive"), tmp_path / "x.arf", noisy(picture(), 15)
    save_model(model, path)
    denoise = Denoiser(path)
    answer = model.arrays["noise/still/answer"].copy()
    answer[-1, 2] += np.log(4)
    save_model(replace(model, arrays=model.arrays | {"noise/still/answer": answer}), path)
    denoise(frame)
    before = denoise.noise[0].sigma
    denoise.configure(denoise.settings)
    denoise.reset()
    denoise(frame)
    assert denoise.noise[0].sigma == pytest.approx(2 * before, rel=1e-3)


def test_cuts_and_byte_flips_give_the_right_result_or_a_clear_error(tmp_path):
    whole, rng = (resources.files("arf_models") / "classic.arf").read_bytes(), np.random.default_rng(0)
    frame = noisy(picture(16, 16), 10)
    expected, refused = Denoiser("classic", 10)(frame), 0
    for _ in range(1000):
        data = bytearray(whole[: rng.integers(len(whole))] if rng.random() < 0.1 else whole)
        for place in rng.integers(-400, 400, rng.integers(1, 4)):  # the zip's own records lie at its ends
            data[place % len(data)] ^= 1 << rng.integers(8)
        (tmp_path / "x.arf").write_bytes(data)
        try:
            assert np.array_equal(Denoiser(tmp_path / "x.arf", 10)(frame), expected)
        except ModelError:
            refused += 1
    assert refused > 500
