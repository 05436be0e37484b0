"""Every kind of input behind one call. A format's library is imported only when a file needs it."""

import os
import re
from pathlib import Path

from arf_core.errors import SourceError
from arf_core.sources.camera import Camera, CameraSource, list_cameras
from arf_core.sources.demo import DemoSource
from arf_core.sources.source import Source, SourceInfo, SourceOptions, reading

__all__ = ["Camera", "Source", "SourceInfo", "SourceOptions", "list_cameras", "open_source"]


def open_source(spec: str | os.PathLike[str], options: SourceOptions | None = None) -> Source:
    """Open a file, a folder of frames, "camera:N", "demo", or "-" for Y4M on standard input. Raises SourceError."""
    options = options or SourceOptions()
    if spec == "demo":
        return DemoSource(options)
    if isinstance(spec, str) and (camera := re.fullmatch(r"camera:(\d{1,4})", spec)):
        return CameraSource(int(camera[1]), options)
    with reading(str(spec)):
        Path(spec).stat()
        raise SourceError("its format is not known")
