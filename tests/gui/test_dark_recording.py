"""A dark recording, loaded in the window."""

import numpy as np
import tifffile

from arf_core.recipe import Recipe

HOT = np.s_[..., 20, 30]


def write_run(path, level, size=(48, 64)):
    run = np.random.default_rng(level).normal(level, 3, (12, *size))
    run[HOT] = 250
    tifffile.imwrite(path, run.astype(np.uint8), photometric="minisblack")
    return path


def test_it_cleans_the_picture_and_the_export_until_it_is_removed_or_another_source_opens(user, tmp_path):
    commands, label, dark = user.commands, user.window.denoise.dark, write_run(tmp_path / "dark&amp;.tif", 10)
    assert not commands.load_dark.isEnabled() and not commands.drop_dark.isEnabled()
    user.open(write_run(tmp_path / "night.tif", 60))
    assert user.result.denoised.planes[0][HOT] > 200
    assert user.renders(lambda: user.choose(commands.load_dark, dark)).denoised.planes[0][HOT] < 70
    assert label.isVisible() and label.text() == dark.name
    user.renders(lambda: user.controller._use_named(Recipe(grain=0.1)))
    user.export(tmp_path / "clean.tif")
    user.notice("Saved clean.tif")
    assert tifffile.imread(tmp_path / "clean.tif")[HOT].max() < 70
    assert user.renders(commands.drop_dark.trigger).denoised.planes[0][HOT] > 200 and not label.isVisible()
    user.renders(lambda: user.choose(commands.load_dark, dark))
    user.open(write_run(tmp_path / "other.tif", 90, (40, 40)))
    assert user.result.recipe.dark is None and not label.isVisible()
    assert not [notice for notice in user.notices if notice.is_error]


def test_one_that_does_not_fit_is_refused_and_changes_nothing(user, tmp_path):
    user.open(write_run(tmp_path / "night.tif", 60))
    user.choose(user.commands.load_dark, write_run(tmp_path / "small.tif", 10, (40, 40)))
    assert user.notice("the dark recording is 40x40 grey up to 255, but the source is 64x48").is_error
    assert user.controller.recipe.dark is None and not user.window.denoise.dark.isVisible()
