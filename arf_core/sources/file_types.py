"""Telling what a file is, and naming the formats that are known but not supported."""

import re
import struct
from pathlib import Path
from typing import Literal

from arf_core.errors import SourceError
from arf_core.formats.container import PNG_SIGNATURE, head_of
from arf_core.frame import check_size
from arf_core.sources.source import CAMERA_RAW

_CAMERA_RAW = "3fr arw braw cr2 cr3 crm crw dng erf iiq kdc mrw nef nrw orf pef r3d raf rw2 rwl sr2 srf srw x3f"
_OTHERS = {
    "czi": "Zeiss CZI",
    "nd2": "Nikon ND2",
    "lif": "Leica LIF",
    "oib": "Olympus OIB",
    "oir": "Olympus OIR",
    "ims": "Imaris",
    "h5": "HDF5",
    "hdf5": "HDF5",
    "mrc": "MRC",
    "dm3": "DigitalMicrograph",
    "dm4": "DigitalMicrograph",
    "nii": "NIfTI",
    "nii.gz": "NIfTI",
    "nrrd": "NRRD",
    "npy": "NumPy's format",
    "xisf": "XISF",
}
_REFUSALS = dict.fromkeys(_CAMERA_RAW.split(), CAMERA_RAW) | {
    suffix: f"{name} is not supported; save it as TIFF" for suffix, name in _OTHERS.items()
}
_FFMPEG_MARGIN, _FFMPEG_MOST_PIXELS = 128, 2**28  # as in av_image_check_size


def sniff(path: Path) -> Literal["dicom", "tiff", "ser", "fits"] | None:
    """By content, since DICOM files often have no extension. Old ones have no preamble and start with a low group."""
    head = head_of(path)
    if head[128:132] == b"DICM" or re.match(rb"[\x02\x08]\0[\0-\x20]\0([A-Z]{2}|.\0\0\0)", head, re.DOTALL):
        return "dicom"
    if head.startswith(b"LUCAM-RECORDER") or path.suffix.lower() == ".ser":
        return "ser"
    if head.startswith(b"SIMPLE  ="):
        return "fits"
    return "tiff" if head[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+") else None


def refuse_unsupported(path: Path) -> None:
    """Left to the libraries, such a file would be called damaged, or give its preview."""
    name = path.name.lower()
    if refusal := next((refusal for suffix, refusal in _REFUSALS.items() if name.endswith(f".{suffix}")), None):
        raise SourceError(refusal)
    if (head := head_of(path)).startswith(PNG_SIGNATURE) and head[12:16] == b"IHDR" and len(head) > 24:
        width, height = struct.unpack_from(">2I", head, 16)
        check_size(width, height)
        if (width + _FFMPEG_MARGIN) * (height + _FFMPEG_MARGIN) >= _FFMPEG_MOST_PIXELS:
            raise SourceError(f"a PNG of {width}x{height} has more pixels than FFmpeg decodes; save it as TIFF")
