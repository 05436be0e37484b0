"""The file that a user downloads, for each system. Each is made in `dist` from the app there, with `work` to spare."""

import platform
import shutil
import subprocess
from pathlib import Path

from bundle.identity import EXTENSIONS, ICON, NAME, OPENS, PROGRAM, SUMMARY, VERSION

from arf_app.gui.shell.system_libraries import DEBIAN_PACKAGES


def windows_setup(dist: Path, work: Path) -> Path:
    target = dist / f"{PROGRAM}-{VERSION}-setup.exe"
    values = {"NAME": NAME, "PROGRAM": PROGRAM, "VERSION": VERSION}
    values |= {"ICON": work / "icon.ico", "FILES": dist / PROGRAM / "*", "TARGET": target}
    lines = [f'!define {name} "{value}"' for name, value in values.items()]
    lines += ["!macro EachExtension DO", *(f"!insertmacro ${{DO}} {each}" for each in EXTENSIONS), "!macroend"]
    _write(work / "values.nsh", lines)
    script = Path(__file__).with_name("windows.nsi")
    subprocess.run(["makensis", "-V2", "-INPUTCHARSET", "UTF8", work / "values.nsh", script], check=True)
    return target


def macos_image(dist: Path, work: Path) -> Path:
    target, volume = dist / f"{PROGRAM}-{VERSION}.dmg", work / "volume"
    shutil.copytree(dist / f"{NAME}.app", volume / f"{NAME}.app", symlinks=True)
    (volume / "Applications").symlink_to("/Applications")
    subprocess.run(["hdiutil", "create", "-ov", "-volname", NAME, "-srcfolder", volume, target], check=True)
    return target


def debian_package(dist: Path, work: Path) -> Path:
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    target, root = dist / f"{PROGRAM}_{VERSION}_{architecture}.deb", work / "root"
    shutil.copytree(dist / PROGRAM, root / "opt" / PROGRAM, symlinks=True)
    (root / "usr/bin").mkdir(parents=True)
    (root / "usr/bin" / PROGRAM).symlink_to(f"/opt/{PROGRAM}/{PROGRAM}")
    _write(root / f"usr/share/icons/hicolor/scalable/apps/{PROGRAM}.svg", ICON.read_text(encoding="utf-8").splitlines())
    entry = {
        "Type": "Application",
        "Name": NAME,
        "Comment": SUMMARY,
        "Exec": f"{PROGRAM} %f",
        "Icon": PROGRAM,
        "StartupWMClass": PROGRAM,
        "Categories": "AudioVideo;Video;",
        "MimeType": "".join(f"{kind};" for kind in OPENS),
    }
    _write(root / f"usr/share/applications/{PROGRAM}.desktop", ["[Desktop Entry]", *map("=".join, entry.items())])
    control = {
        "Package": PROGRAM,
        "Version": VERSION,
        "Architecture": architecture,
        "Maintainer": NAME,
        "Depends": ", ".join([f"libc6 (>= {platform.libc_ver()[1]})", *DEBIAN_PACKAGES.split()]),
        "Description": SUMMARY,
    }
    _write(root / "DEBIAN/control", list(map(": ".join, control.items())))
    subprocess.run(["dpkg-deb", "--root-owner-group", "-Zzstd", "--build", root, target], check=True)
    return target


def _write(path: Path, lines: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
