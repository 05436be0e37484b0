"""Build the self-contained app for this system, and its installer, in `dist`. Needs the package extra."""

import argparse
import shutil
import sys
from pathlib import Path

import PyInstaller.__main__
from bundle import installers
from bundle.identity import ICON
from PIL import Image
from PyQt6.QtGui import QImage, QPainter
from PyQt6.QtSvg import QSvgRenderer
from start import ROOT

DIST, WORK = ROOT / "dist", ROOT / "build" / "app"
ICON_SIDE = 1024
ICON_NAME, INSTALLER = {
    "win32": ("icon.ico", installers.windows_setup),
    "darwin": ("icon.icns", installers.macos_image),
    "linux": ("icon.png", installers.debian_package),
}[sys.platform]


def draw_icon(path: Path) -> None:
    """In the format that the extension names, with each size that it holds."""
    image = QImage(ICON_SIDE, ICON_SIDE, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    Image.fromqimage(image).save(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-installer", action="store_true", help="build only the folder, which runs where it lies")
    wants_installer = not parser.parse_args().no_installer
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    draw_icon(WORK / ICON_NAME)
    options = ["--noconfirm", f"--distpath={DIST}", f"--workpath={WORK}"]
    PyInstaller.__main__.run([*options, str(ROOT / "scripts/bundle/app.spec"), "--", str(WORK / ICON_NAME)])
    if wants_installer:
        print(INSTALLER(DIST, WORK))
