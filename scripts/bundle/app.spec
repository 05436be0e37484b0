"""What PyInstaller puts into the app. `build_app.py` runs this, with the icon's path as its argument."""

import sys

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from bundle.identity import EXTENSIONS, NAME, PROGRAM, VERSION

icon = sys.argv[1]
imported_by_name = ["_cffi_backend", "libjpeg", "openjpeg"]
for package in ("arf_core", "arf_models", "imagecodecs", "cv2_enumerate_cameras"):
    imported_by_name += collect_submodules(package)
analysis = Analysis(
    ["launch.py"],
    hiddenimports=imported_by_name,
    excludes=["jax", "matplotlib", "optax", "PIL", "scipy", "tkinter"],  # libraries would bring them in if installed
    datas=[
        *collect_data_files("arf_models"),
        *collect_data_files("arf_resources"),
        *copy_metadata(PROGRAM, recursive=True),  # the licences, and the entry points by which pylibjpeg finds plugins
    ],
    # The kernels' cache is named by their source and its path. In the archive, that path depends on the current folder.
    module_collection_mode={"arf_core.kernels": "py"},
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name=PROGRAM, icon=icon, console=False)
folder = COLLECT(program, analysis.binaries, analysis.datas, name=PROGRAM)
BUNDLE(  # does nothing but on macOS
    folder,
    name=f"{NAME}.app",
    icon=icon,
    version=VERSION,
    info_plist={
        "CFBundleDocumentTypes": [
            {
                "CFBundleTypeName": "Video or pictures",
                "CFBundleTypeExtensions": EXTENSIONS,
                "CFBundleTypeRole": "Viewer",
                "LSHandlerRank": "Alternate",
            }
        ],
        "NSCameraUsageDescription": "To denoise the camera that you open.",
        "NSMicrophoneUsageDescription": "To record sound with the picture.",
    },
)
