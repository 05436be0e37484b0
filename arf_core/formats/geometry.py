"""Frames turned upright and set side by side, at their own depth."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import cv2
import numpy as np

from arf_core.errors import SettingsError
from arf_core.frame import Array, Box, Frame, Orientation


def turn(plane: Array, orientation: Orientation) -> Array:
    """HxW or HxWxC, as the orientation shows it."""
    if orientation.transpose:
        plane = cv2.transpose(plane)
    if orientation.flip_x:
        plane = cv2.flip(plane, 1)
    if orientation.flip_y:
        plane = cv2.flip(plane, 0)
    return plane


def upright(frame: Frame) -> Frame:
    """The same frame with nothing left to turn, so that its coordinates are those of `to_display`."""
    orientation, aspect = frame.appearance.orientation, frame.appearance.pixel_aspect
    if orientation == Orientation():
        return frame
    appearance = replace(
        frame.appearance, orientation=Orientation(), pixel_aspect=1 / aspect if orientation.transpose else aspect
    )
    turned = _map_arrays(frame, lambda plane: turn(plane, orientation))
    missing = None if frame.missing is None else turn(frame.missing.view(np.uint8), orientation).view(bool)
    interlaced = frame.interlaced and not orientation.transpose
    return replace(turned, appearance=appearance, missing=missing, interlaced=interlaced)


def upright_size(frame: Frame) -> tuple[int, int]:
    width, height = frame.size
    return (height, width) if frame.appearance.orientation.transpose else (width, height)


def full_chroma(frame: Frame) -> Frame:
    """The same frame with subsampled chroma repeated up to 4:4:4."""
    if frame.planes[-1].shape == frame.planes[0].shape:
        return frame
    width, height = frame.size

    def repeat(plane: Array) -> Array:
        down, across = -(-height // plane.shape[0]), -(-width // plane.shape[1])
        return plane.repeat(down, axis=0).repeat(across, axis=1)[:height, :width]

    return _map_arrays(frame, repeat)


def side_by_side(left: Frame, right: Frame) -> Frame:
    """Two frames of one size and type as one upright frame, with the index and time of `right`."""
    left, right = upright(left), upright(right)
    if left.size[0] % left.planes[-1].shape[1]:  # a chroma sample would straddle the seam
        left, right = full_chroma(left), full_chroma(right)
    planes = tuple(np.hstack(pair) for pair in zip(left.planes, right.planes, strict=True))
    unrounded = right.unrounded and tuple(np.hstack(pair) for pair in zip(left.planes, right.unrounded, strict=True))
    alpha = None if left.alpha is None or right.alpha is None else np.hstack((left.alpha, right.alpha))
    return replace(
        right, planes=planes, unrounded=unrounded, alpha=alpha, reference=None, missing=None, unshuttered=None
    )


def cropped(frame: Frame, top: int, bottom: int, left: int, right: int) -> Frame:
    """Without this many pixels at each side."""
    width, height = frame.size
    down, across = -(-height // frame.planes[-1].shape[0]), -(-width // frame.planes[-1].shape[1])
    if top % down or left % across:  # the cut would go through chroma samples
        frame = full_chroma(frame)

    def cut(plane: Array) -> Array:
        down, across = -(-height // plane.shape[0]), -(-width // plane.shape[1])
        return plane[top // down : -((bottom - height) // down), left // across : -((right - width) // across)]

    return _map_arrays(frame, cut)


def check_box(box: Box, size: tuple[int, int]) -> Box:
    """Refuse one that is empty, or not wholly inside a picture of this size."""
    left, top, width, height = box
    if not (0 <= left < left + width <= size[0] and 0 <= top < top + height <= size[1]):
        raise SettingsError(f"the box {left},{top},{width},{height} is not inside the picture of {size[0]}x{size[1]}")
    return box


def within(boxes: Iterable[Box], size: tuple[int, int]) -> list[Box]:
    """What a picture of this size holds of boxes that were drawn on another."""
    cut = ((left, top, min(wide, size[0] - left), min(high, size[1] - top)) for left, top, wide, high in boxes)
    return [box for box in cut if min(box[2:]) > 0]


def blanked(frame: Frame, boxes: Iterable[Box]) -> Frame:
    """Upright, with black over these boxes of the upright picture, in every array that might show what was there."""
    frame = upright(frame)
    (width, height), look = frame.size, frame.appearance
    boxes = [check_box(box, frame.size) for box in boxes]
    lowest = -((frame.peak + 1) // 2) if frame.planes[0].dtype.kind == "i" else 0
    black = lowest + frame.peak if look.inverted else lowest

    def paint(plane: Array, value: float) -> Array:
        down, across, plane = -(-height // plane.shape[0]), -(-width // plane.shape[1]), plane.copy()
        for left, top, wide, high in boxes:
            plane[top // down : -(-(top + high) // down), left // across : -(-(left + wide) // across)] = value
        return plane

    def paint_planes(planes: tuple[Array, ...]) -> tuple[Array, ...]:
        return (paint(planes[0], black), *(paint(chroma, (frame.peak + 1) // 2) for chroma in planes[1:]))

    return replace(
        frame,
        planes=paint_planes(frame.planes),
        unrounded=frame.unrounded and paint_planes(frame.unrounded),
        reference=frame.reference and paint_planes(frame.reference),
        missing=paint(np.zeros((height, width), bool) if frame.missing is None else frame.missing, True),
        alpha=None if frame.alpha is None else paint(frame.alpha, frame.peak),
        unshuttered=None if frame.unshuttered is None else paint(frame.unshuttered, black),
    )


def _map_arrays(frame: Frame, change: Callable[[Array], Array]) -> Frame:
    return replace(
        frame,
        planes=tuple(map(change, frame.planes)),
        reference=frame.reference and tuple(map(change, frame.reference)),
        unrounded=frame.unrounded and tuple(map(change, frame.unrounded)),
        alpha=None if frame.alpha is None else change(frame.alpha),
    )
