"""What a desktop is told about the app."""

from importlib.metadata import metadata

from arf_app.gui.shell.window import TITLE
from arf_app.gui.widgets.theme import RESOURCES

NAME = TITLE
PROGRAM = "arf-denoise"
VERSION, SUMMARY = (metadata(PROGRAM)[field] for field in ("Version", "Summary"))
ICON = RESOURCES / "icons" / "app.svg"
OPENS = {
    "video/mp4": ("mp4", "m4v"),
    "video/quicktime": ("mov",),
    "video/x-matroska": ("mkv",),
    "video/webm": ("webm",),
    "video/x-msvideo": ("avi",),
    "video/mpeg": ("mpg", "mpeg"),
    "video/mp2t": ("mts", "m2ts"),
    "application/mxf": ("mxf",),
    "application/dicom": ("dcm",),
    "image/tiff": ("tif", "tiff"),
    "image/png": ("png",),
    "image/jpeg": ("jpg", "jpeg"),
    "image/fits": ("fits", "fit"),
}
"""The media types, with their extensions, for which "Open with" offers it."""
EXTENSIONS = [extension for extensions in OPENS.values() for extension in extensions]
