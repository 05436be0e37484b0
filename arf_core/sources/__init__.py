"""Every kind of input behind one call. A format's library is imported only when a file needs it."""

import os
import re
import sys
from functools import partial
from pathlib import Path

from arf_core.address import scheme_of
from arf_core.errors import SourceError
from arf_core.formats.container import PICTURE_SUFFIXES
from arf_core.formats.source_info import SourceInfo
from arf_core.sources.camera import Camera, CameraSource, list_cameras
from arf_core.sources.demo import DemoSource
from arf_core.sources.file_types import refuse_unsupported, sniff
from arf_core.sources.fits import FitsSource
from arf_core.sources.folder import PicturesSource, files_in
from arf_core.sources.raw import RawSource
from arf_core.sources.ser import SerSource
from arf_core.sources.source import Source, SourceOptions, reading
from arf_core.sources.stream import StreamSource
from arf_core.sources.video import VideoSource

__all__ = ["Camera", "Source", "SourceInfo", "SourceOptions", "is_missing", "list_cameras", "open_source"]
_CAMERA = re.compile(r"camera:(\d{1,4})")


def is_missing(spec: str | os.PathLike[str]) -> bool:
    """Whether it is a path that leads nowhere. Told without opening anything."""
    is_path = not (spec in ("demo", "-") or scheme_of(spec) or _CAMERA.fullmatch(os.fspath(spec)))
    return is_path and not os.path.lexists(spec)


def open_source(spec: str | os.PathLike[str], options: SourceOptions | None = None) -> Source:
    """Open a file, a folder of frames, "camera:N", a stream's address, "demo", or "-" for Y4M on standard input.

    Raises SourceError.
    """
    options = options or SourceOptions()
    if spec == "demo":
        return DemoSource(options)
    if isinstance(spec, str) and (camera := _CAMERA.fullmatch(spec)):
        return CameraSource(int(camera[1]), options)
    if scheme_of(spec):
        return StreamSource(str(spec), options)
    with reading("standard input" if spec == "-" else str(spec)):
        if spec == "-":
            # Python aborts on exit if a thread is still waiting in a buffered read.
            return VideoSource(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), options)
        path = Path(spec)
        if path.is_dir():
            return _open_folder(path, options)
        if not path.is_file() and path.exists():
            raise SourceError('it is not a regular file; a Y4M pipe is read from standard input, as "-"')
        if not path.stat().st_size:
            raise SourceError("it is empty")
        if options.raw_type or path.suffix.lower() == ".raw":
            return RawSource(path, options)
        source = _open_file(path, options)
        if source.info.kind != "pictures":
            return source
        source.close()  # a lone picture is a folder of one, and gets a display window in the same way
        return PicturesSource(path.name, (path,), partial(_open_file, options=options), options)


def _open_file(path: Path, options: SourceOptions) -> Source:
    refuse_unsupported(path)
    match sniff(path):
        case "dicom":
            return _open_dicom(path.name, [path], options)
        case "tiff":
            return _open_tiff(path.name, [path], options)
        case "ser":
            return SerSource(path, options)
        case "fits":
            return FitsSource(path, options)
    return VideoSource(path, options)


def _open_folder(folder: Path, options: SourceOptions) -> Source:
    files, name = files_in(folder), folder.resolve().name
    if options.files:
        return _open_dicom(name, list(options.files), options)
    pictures = [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
    others = (file for file in files if file.suffix.lower() not in PICTURE_SUFFIXES and file.name != "DICOMDIR")
    dicom_files = [file for file in others if sniff(file) == "dicom"]
    if not pictures and not dicom_files:
        for file in files:
            refuse_unsupported(file)
        hint = "; a study's output must be a folder" * any(each.is_dir() for each in folder.iterdir())
        raise SourceError(f"it holds no pictures or DICOM files{hint}")
    if len(dicom_files) >= len(pictures):
        return _open_dicom(name, dicom_files, options)
    if sniff(pictures[0]) == "tiff":
        with _open_tiff(name, pictures[:1], options) as first:
            is_stack = first.info.frame_count != 1
        if is_stack:
            return _open_tiff(name, [file for file in pictures if sniff(file) == "tiff"], options)
    return PicturesSource(name, pictures, partial(_open_file, options=options), options)


def _open_dicom(name: str, files: list[Path], options: SourceOptions) -> Source:
    from arf_core.sources.dicom import DicomSource
    from arf_core.sources.dicom_video import DicomVideoSource, holds_video

    if len(files) == 1 and holds_video(files[0]):
        return DicomVideoSource(name, files[0], options)
    return DicomSource(name, files, options)


def _open_tiff(name: str, files: list[Path], options: SourceOptions) -> Source:
    from arf_core.sources.tiff import TiffSource

    return TiffSource(name, files, options)
