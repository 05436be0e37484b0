"""How a training run tells of its work, and hands it over."""

from collections.abc import Callable

from arf_core.frame import Array

Parameters = dict[str, Array]
Report = Callable[[str, float, float], None]
"""Told what is being fitted, the share that is done, and the recent mean loss."""
Keep = Callable[[Parameters], None]
"""Handed a whole model's arrays now and then, as a checkpoint."""

REPORT_EVERY = 100
