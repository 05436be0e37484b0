"""What a DICOM file's tags say about timing and display."""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.pixels.processing import apply_modality_lut, apply_voi
from pydicom.valuerep import DT, TM

from arf_core.frame import Appearance, Array

_SLICES_NOT_FRAMES = ("CT", "MR", "PT")


def numbers(tags: Dataset, keyword: str) -> list[float]:
    """A tag's values; none if it is absent, empty or malformed."""
    with suppress(ValueError, TypeError):
        value: Any = tags.get(keyword)
        values = [float(each) for each in (value if isinstance(value, MultiValue | list) else [value])]
        return values if all(map(math.isfinite, values)) else []
    return []


def frame_group(tags: Dataset, index: int, keyword: str) -> Dataset:
    """Where an enhanced file keeps some of a frame's tags; in a classic one, they are among all the others."""
    own = (tags.get("PerFrameFunctionalGroupsSequence") or [])[index : index + 1]
    for groups in (*own, *(tags.get("SharedFunctionalGroupsSequence") or [])):
        if groups.get(keyword):
            group: Dataset = groups[keyword][0]
            return group
    return tags


def stated_rate_fps(tags: Dataset) -> float | None:
    rates = [1000 / time_ms for time_ms in numbers(tags, "FrameTime") if time_ms > 0]
    rates += numbers(tags, "CineRate") + numbers(tags, "RecommendedDisplayFrameRate")
    return next((rate for rate in rates if 0.001 <= rate <= 10_000), None)


def frame_times_s(tags: Dataset, count: int) -> list[float] | None:
    """Since the first frame, where the frames have times of their own."""
    steps_ms = numbers(tags, "FrameTimeVector")
    if len(steps_ms) >= count:
        return _if_rising([time_ms / 1000 for time_ms in accumulate(steps_ms[:count])])
    if "PerFrameFunctionalGroupsSequence" not in tags:
        return None
    return clock_times_s(tags, [clock_s(frame_group(tags, index, "FrameContentSequence")) for index in range(count)])


def clock_s(tags: Dataset) -> list[float | None]:
    """When a frame was taken, by each of the clocks that DICOM has for it."""

    def reading_s(keyword: str) -> float | None:
        with suppress(ValueError, TypeError):
            if time := (DT if "Date" in keyword else TM)(str(tags.get(keyword) or "")):
                days = time.toordinal() - 730_000 if isinstance(time, DT) else 0
                return float(((days * 24 + time.hour) * 60 + time.minute) * 60 + time.second + time.microsecond / 1e6)
        return None

    keywords = ("FrameReferenceDateTime", "FrameAcquisitionDateTime", "AcquisitionDateTime")
    return [reading_s(keyword) for keyword in (*keywords, "AcquisitionTime", "ContentTime")]


def clock_times_s(tags: Dataset, readings: Sequence[Sequence[float | None]]) -> list[float] | None:
    """By the first clock that every frame has and that keeps rising."""
    if tags.get("Modality") in _SLICES_NOT_FRAMES:
        return None
    clocks = ([time_s for time_s in clock if time_s is not None] for clock in zip(*readings, strict=True))
    return next(filter(None, (_if_rising(times) for times in clocks if len(times) == len(readings))), None)


def appearance_of(tags: Dataset, index: int) -> Appearance:
    aspect = _pixel_aspect(tags, index)
    if not tags.PhotometricInterpretation.startswith("MONOCHROME"):
        return Appearance(pixel_aspect=aspect)
    rescale = frame_group(tags, index, "PixelValueTransformationSequence")
    slope, intercept = (*numbers(rescale, "RescaleSlope"), 1)[0] or 1, (*numbers(rescale, "RescaleIntercept"), 0)[0]
    voi = frame_group(tags, index, "FrameVOILUTSequence")
    centres, widths = numbers(voi, "WindowCenter"), numbers(voi, "WindowWidth")
    inverted = tags.PhotometricInterpretation == "MONOCHROME1"
    window = (centres[0] - widths[0] / 2, centres[0] + widths[0] / 2 - 1) if centres and widths else None
    if window and (voi.get("VOILUTFunction") == "LINEAR_EXACT" or widths[0] < 2):
        window = (window[0], window[1] + 1)
    window = window if window and window[0] < window[1] else None
    # The Modality LUT of a logarithmic X-ray image leads back to intensity, for measuring and not for showing.
    by_table = bool(tags.get("ModalityLUTSequence")) and tags.get("PixelIntensityRelationship") != "LOG"
    if by_table or voi.get("VOILUTSequence") or (window and voi.get("VOILUTFunction") == "SIGMOID"):
        lowest = -(2 ** (tags.BitsStored - 1)) if tags.PixelRepresentation else 0
        stored = np.arange(lowest, lowest + 2**tags.BitsStored)
        with suppress(ValueError, TypeError, AttributeError, IndexError):  # a broken table is as good as none
            values = apply_modality_lut(stored, tags) if by_table else stored * slope + intercept
            curve = np.rint(255 * _through_voi(values.astype(float), voi, window)).astype(np.uint8).tobytes()
            return Appearance(
                pixel_aspect=aspect, window=(lowest, stored[-1].item()), tone_curve=curve, inverted=inverted
            )
    if window:
        low, high = sorted((value - intercept) / slope for value in window)
        window = (low, high)
    return Appearance(pixel_aspect=aspect, window=window, inverted=inverted != (slope < 0))


def _through_voi(values: Array, voi: Dataset, window: tuple[float, float] | None) -> Array:
    """From 0 to 1."""
    if voi.get("VOILUTSequence"):
        values, window = apply_voi(np.rint(values).astype(int), voi).astype(float), None
    low, high = window or (values.min(), max(values.max(), values.min() + 1))
    share: Array = (values - low) / (high - low)
    return 0.5 + 0.5 * np.tanh(2 * share - 1) if window and voi.get("VOILUTFunction") == "SIGMOID" else share.clip(0, 1)


def _pixel_aspect(tags: Dataset, index: int) -> Fraction:
    for group, keyword in (
        (tags, "PixelAspectRatio"),
        (frame_group(tags, index, "PixelMeasuresSequence"), "PixelSpacing"),
        (frame_group(tags, index, "FramePixelDataPropertiesSequence"), "ImagerPixelSpacing"),
    ):
        sides = numbers(group, keyword)  # the height comes first
        if len(sides) == 2 and sides[0] > 0 and 0.05 < sides[1] / sides[0] < 20:
            return Fraction(sides[1] / sides[0]).limit_denominator(1000)
    return Fraction(1)


def _if_rising(times_s: list[float]) -> list[float] | None:
    steps_s = [later - earlier for earlier, later in pairwise(times_s)]
    return [time_s - times_s[0] for time_s in times_s] if steps_s and all(0 < step < 1000 for step in steps_s) else None
